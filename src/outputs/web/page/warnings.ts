import { alertForFact } from '../../../alerting/lookup.ts';
import { adviceFor } from '../../../assess/assess.ts';
import { describeIncident, type Incident } from '../../../model/incident.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { type Html, html } from '../../html/html.ts';
import { badge, joined, prose, sentence } from '../../html/parts.ts';
import { momentAndAge } from '../../html/time.ts';
import { copyable, runLink } from './context.ts';

export function nextStep(text: string): Html {
  return html`<p class="next"><b>Next:</b> ${prose(text, copyable)}</p>`;
}

function openIncident(incident: Incident, nowMs: number): Html {
  const { id, kind, time, run_id } = incident;
  const facts = [html`Open since ${momentAndAge(time, nowMs)}`, run_id && html`run ${runLink('./', run_id)}`];
  return html`<li id="open-${id}">${badge(kind, 'security')} ${sentence(describeIncident(incident))}
    <p><small>${joined(facts)}</small></p>${nextStep(adviceFor(incident))}</li>`;
}

export function warnings(snapshot: Snapshot): Html {
  const incidents = snapshot.incidents.map((incident) => openIncident(incident, snapshot.nowMs));
  const faults = snapshot.faults.map(
    ({ what, fact }) => html`<li>${sentence(what)}${nextStep(alertForFact(fact).firstStep)}</li>`,
  );
  return html`${
    incidents.length > 0 &&
    html`<section id="incidents" class="box security"><h2>Open incidents</h2><ul class="items">${incidents}</ul>
      <p><small>An incident stays open until a person accepts it, even if its check passes again. Add <code>--reason</code> to record why.</small></p></section>`
  }${faults.length > 0 && html`<section id="faults" class="box configuration"><h2>The exporter itself</h2><ul class="items">${faults}</ul></section>`}`;
}
