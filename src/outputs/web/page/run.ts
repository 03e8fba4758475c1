import { stateOf } from '../../../assess/proof.ts';
import { CHECKS, titleOf } from '../../../checks/registry.ts';
import type { Report } from '../../../model/report.ts';
import { checkOf, isCanaryResult, type Result } from '../../../model/result.ts';
import { toneOf } from '../../coverage/tone.ts';
import { type Html, html } from '../../html/html.ts';
import { evidenceOf, prose, sentence, stateBadge, table } from '../../html/parts.ts';
import { incidentItem } from '../../html/reviews.ts';
import { runBadge, runFinding } from '../../html/run.ts';
import { momentAndAge } from '../../html/time.ts';
import { copyable, type PageData, runLink } from './context.ts';
import type { Page } from './frame.ts';

const KINDS = {
  unattended: 'unattended, which needs no unlock',
  credentialed: 'credentialed, which also sends the canaries',
};

function resultRow(result: Result): Html {
  const { outcome, reason, next_step, target_alias } = result;
  const canary = isCanaryResult(result);
  return html`<tr><th scope="row">${titleOf(checkOf(result))} ${canary && html`<small>${target_alias}</small>`}</th>
    <td>${stateBadge(outcome, toneOf(stateOf(result)))}</td>
    <td class="wide">${sentence(reason)} <small class="evidence">${evidenceOf(result, copyable)}</small>
    ${next_step && html`<p class="soft">Advice at that time: ${prose(next_step)}</p>`}</td></tr>`;
}

export function runPage({ history, snapshot }: PageData, report: Report): Page {
  const { run_id, time, lane, approval, trace_id, repeats } = report;
  const incidents = history.incidents().filter((incident) => [incident.run_id, incident.last_run_id].includes(run_id));
  const unmeasured = CHECKS.filter((check) => report[check] === 'unknown').map(titleOf);
  // An unattended run lists each canary, only to say that it is not its job.
  const rows = report.checks.filter(({ cause }) => cause !== 'other_lane').map(resultRow);
  const body = html`<div class="heading"><h2>Run ${copyable(run_id, 'run id')}</h2><a href="./${run_id}.json">This run as JSON</a></div>
    <dl><dt>Result</dt><dd>${runBadge(report)} ${runFinding(report)}</dd>
      <dt>Started</dt><dd>${momentAndAge(time, snapshot.nowMs)}</dd>
      <dt>Kind</dt><dd>${KINDS[lane]}</dd><dt>Declared approval</dt><dd>${approval}</dd>
      ${trace_id && html`<dt>Trace</dt><dd>${copyable(trace_id, 'trace id')}</dd>`}
      ${repeats !== undefined && html`<dt>Like runs just before</dt><dd>${repeats}</dd>`}
      ${unmeasured.length > 0 && html`<dt>Not measured</dt><dd>${unmeasured.join(', ')}</dd>`}</dl>
    ${table('results', ['Control', 'State', 'Found at that time'], rows)}
    ${incidents.length > 0 && html`<h2>Its incidents</h2><ul class="items">${incidents.map((incident) => incidentItem(incident, (id) => runLink('../', id)))}</ul>`}`;
  return { name: `Run ${run_id}`, root: '../', body };
}

export const NO_SUCH_RUN: Page = {
  name: 'No such run',
  root: '../',
  body: html`<h2>No such run</h2><p>The record has no run with this id. It may be older than <code>history.keep_days</code>.</p>`,
};
