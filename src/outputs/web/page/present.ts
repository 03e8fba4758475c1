// The top of the home page: the open incidents, the exporter's own faults and each control, as they are now.
import { hash } from 'node:crypto';
import type { NextStep } from '../../../assess/assess.ts';
import type { Control } from '../../../assess/controls.ts';
import { CHECK_TITLES, CHECKS, type CheckName, isCredentialed, REGISTRY } from '../../../checks/registry.ts';
import { describeIncident, type Incident } from '../../../model/events.ts';
import { type DueReason, isFailing } from '../../../model/states.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { badge, type Html, html, joined, prose, sentence, stateBadge, table, toneOf } from '../../html/html.ts';
import { evidenceOf } from '../../html/items.ts';
import { ago, moment, momentAndAge } from '../../html/time.ts';
import { advice, copyable, runLink } from './frame.ts';

const DUE: Record<DueReason, string> = {
  never_run: 'no run has a result for each of them yet',
  too_old: 'their last run is too old',
  config_changed: 'the config has changed',
  gateway_changed: 'the gateway was updated',
  catalog_changed: "the gateway's tools or hosts have changed",
  settings_changed: 'a key, a host or a setting of the gateway has changed',
  last_run_failed: 'one was unavailable',
};

/** The assessment's one next step, if it is about this part of the page. Advice on anything else could contradict it. */
function nextStep(snapshot: Snapshot, isHere: (next: NextStep) => boolean): Html | undefined {
  const { next } = snapshot;
  return next && isHere(next) ? html`<p class="next"><b>Next:</b> ${advice(next.text, snapshot)}</p>` : undefined;
}

function openIncident(incident: Incident, snapshot: Snapshot): Html {
  const { id, kind, time, run_id } = incident;
  const facts = [
    html`Open since ${momentAndAge(time, snapshot.nowMs)}`,
    html`id ${copyable(id, 'incident id')}`,
    run_id && html`run ${runLink('./', run_id)}`,
  ];
  return html`<li id="open-${id}">${badge(kind, 'security')} ${sentence(describeIncident(incident))}
    <p><small>${joined(facts)}</small></p>${nextStep(snapshot, (next) => next.about === 'incident' && next.incident === incident)}</li>`;
}

function warnings(snapshot: Snapshot): Html {
  const incidents = snapshot.incidents.map((incident) => openIncident(incident, snapshot));
  const faults = snapshot.faults.map(
    (fault) =>
      html`<li>${sentence(fault.what)}${nextStep(snapshot, (next) => next.about === 'exporter' && next.fault === fault)}</li>`,
  );
  return html`${
    incidents.length > 0 &&
    html`<section id="incidents" class="box security"><h2>Open incidents</h2><ul class="items">${incidents}</ul>
      <p><small>An incident stays open until a person accepts it, even if its check passes again. Add <code>--reason</code> to record why.</small></p></section>`
  }${faults.length > 0 && html`<section id="faults" class="box configuration"><h2>The exporter itself</h2><ul class="items">${faults}</ul></section>`}`;
}

function controlBadge(control: Control): Html {
  const { state, proof, outdated, result, incident } = control;
  if (incident && result?.severity_class !== 'security') return stateBadge('open incident', 'security');
  if (!proof) return badge(result?.cause === 'not_configured' ? 'not configured' : 'not in use', 'unproved');
  return outdated ? badge(`${state}, but outdated`, 'unproved') : stateBadge(state, toneOf(control));
}

/** Since when a control that is not proved has been so. A pass under an open incident proves nothing. */
function sinceWhen({ proof, incident, sinceMs, lastSuccessMs }: Control, nowMs: number): Html | false {
  if (proof === undefined || proof === 'proved') return false;
  const failing = proof === 'failing' && sinceMs !== undefined;
  const proved = lastSuccessMs === undefined ? 'Never proved.' : html`Last proved ${moment(lastSuccessMs)}.`;
  const passedSince = incident && (lastSuccessMs ?? 0) > Date.parse(incident.time);
  return html`<p>${failing && html`Failing since ${momentAndAge(sinceMs, nowMs)}.`} ${!passedSince && proved}
    ${incident && html`<a href="#open-${incident.id}">See the open incident</a>`}</p>`;
}

/** A canary's result is worded as the past, since the vault may have changed since. `brief` leaves a pass unsaid. */
function findingOf(control: Control, snapshot: Snapshot, brief = false): Html {
  const { check, result, proof, lastRunMs, sinceMs } = control;
  const since = sinceWhen(control, snapshot.nowMs);
  if (!result) return html`No fresh result, so nothing is proved.${since}`;
  if (result.cause === 'other_lane') return html`No credentialed run has measured it yet.${control.incident && since}`;
  const evidence = html`<small class="evidence">${evidenceOf(result, copyable)}</small>`;
  if (brief && proof === 'proved') return evidence;
  const past = isCredentialed(check) && lastRunMs !== undefined && sinceMs !== undefined;
  const notes = [
    result.cause === 'locked' && proof === 'proved' && 'This is normal.',
    check === 'audit' && !isFailing(result.severity_class) && 'Up to 10 minutes pass between two readings of all rows.',
  ];
  return html`${past && 'Last run: '}${sentence(result.reason)} ${notes}
    ${evidence}${since}${nextStep(snapshot, (next) => next.about === 'result' && next.result === result)}`;
}

function cells(control: Control, nowMs: number, finding: Html): Html {
  const { lastRunMs } = control;
  const measured =
    lastRunMs === undefined
      ? 'never'
      : html`${ago(lastRunMs, nowMs)}<span class="if-stale">${moment(lastRunMs)}</span>`;
  return html`<td>${controlBadge(control)}</td><td class="soft">${measured}</td><td class="wide">${finding}</td>`;
}

function canaryRow(canary: Control, snapshot: Snapshot): Html {
  const { check, alias = '' } = canary;
  return html`<tr id="${check}-${hash('sha256', alias).slice(0, 8)}" class="canary"><th scope="row">${alias}</th>
    ${cells(canary, snapshot.nowMs, findingOf(canary, snapshot, true))}</tr>`;
}

/** With several canaries, the check's own row has the state of the worst, and each gets a row below it. */
function checkRows(check: CheckName, snapshot: Snapshot): Html {
  const { checks, controls, nowMs } = snapshot;
  const own = controls.filter((control) => control.check === check && control.alias);
  const several = own.length > 1;
  const passing = own.filter(({ proof }) => proof === 'proved').length;
  const finding = several ? html`${passing} of ${own.length} are proved.` : findingOf(checks[check], snapshot);
  return html`<tr id="${check}"><th scope="row">${CHECK_TITLES[check]}${own.length === 1 && html` <small>${own[0]?.alias}</small>`}</th>
    ${cells(checks[check], nowMs, finding)}</tr>${several && own.map((canary) => canaryRow(canary, snapshot))}`;
}

function due(snapshot: Snapshot): Html | false {
  const step = nextStep(snapshot, ({ about }) => about === 'credentialed');
  const why = snapshot.due.map((reason) => DUE[reason]).join(', and ') || (step && 'not all of them are proved');
  return !!why && html`<div id="due" class="notice unproved">The canaries need a new run: ${why}.${step}</div>`;
}

export function present(snapshot: Snapshot): Html {
  const rows = CHECKS.map((check) => checkRows(check, snapshot));
  return html`${warnings(snapshot)}<section id="controls"><h2>Controls</h2>
    <p class="soft">A canary is a harmless test action that the gateway performs with a stored credential. It needs an unlocked vault.</p>
    ${table('controls', ['Control', 'State', 'Measured', 'Finding'], rows)}${due(snapshot)}
    <details id="meanings"><summary>What a pass of each control means</summary>
    <dl>${CHECKS.map((check) => html`<dt>${CHECK_TITLES[check]}</dt><dd>${prose(REGISTRY[check].proves)}</dd>`)}</dl></details>
  </section>`;
}
