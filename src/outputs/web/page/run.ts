import { stateInRun } from '../../../assess/proof.ts';
import { CHECKS, titleOf } from '../../../checks/registry.ts';
import type { Report } from '../../../model/report.ts';
import { checkOf, isCanaryResult, type Result } from '../../../model/result.ts';
import type { History } from '../../../record/history.ts';
import { stateBadge, toneOf } from '../../html/badges.ts';
import { type Html, html, sentence, table } from '../../html/html.ts';
import { incidentItem } from '../../html/reviews.ts';
import { evidenceOf, runBadge, runFinding } from '../../html/run.ts';
import { momentAndAge } from '../../html/time.ts';
import { copyable, type Page, type PageData, type Root, runLink } from './frame.ts';

const KINDS = {
  unattended: 'unattended, which needs no unlock',
  credentialed: 'credentialed, which also sends the canaries',
};

const NOT_FOUND = html`<h2>No such run</h2><p>The record has no run, receipt or incident with this id. It may be another Mac's, or older
  than <code>history.keep_days</code>.</p>`;

function resultRow(report: Report, result: Result): Html {
  const control = stateInRun(report, result);
  return html`<tr><th scope="row">${titleOf(checkOf(result))} ${isCanaryResult(result) && html`<small>${result.target_alias}</small>`}</th>
    <td>${stateBadge(control.state, toneOf(control))}</td>
    <td class="wide">${sentence(result.reason)} <small class="evidence">${evidenceOf(result, copyable)}</small></td></tr>`;
}

/** Several runs can start in one second, so it goes by their order and not by their times. */
function neighbour(history: History, { run_id, time }: Report, later: boolean): Report | undefined {
  const timeMs = Date.parse(time);
  let passed = false;
  for (const report of history.runs(later ? { sinceMs: timeMs, oldestFirst: true } : { untilMs: timeMs })) {
    if (passed) return report;
    passed = report.run_id === run_id;
  }
  return undefined;
}

function runSection({ history, snapshot }: PageData, report: Report, root: Root): Html {
  const { run_id, time, lane, approval, trace_id, repeats } = report;
  const unmeasured = CHECKS.filter((check) => report[check] === 'unknown').map(titleOf);
  // An unattended run lists each canary, only to say that it is not its job.
  const rows = report.checks.filter(({ cause }) => cause !== 'other_lane').map((result) => resultRow(report, result));
  const [previous, next] = [false, true].map((later) => neighbour(history, report, later));
  return html`<div class="heading"><h2>Run ${copyable(run_id, 'run id')}</h2><p class="pages">${previous && runLink(root, previous.run_id, 'Previous run')}
      ${next && runLink(root, next.run_id, 'Next run')}${runLink(root, `${run_id}.json`, 'This run as JSON')}</p></div>
    <dl><dt>Result</dt><dd>${runBadge(report)} ${runFinding(report)}</dd>
      <dt>Started</dt><dd>${momentAndAge(time, snapshot.nowMs)}</dd>
      <dt>Kind</dt><dd>${KINDS[lane]}</dd><dt>Declared approval</dt><dd>${approval}</dd>
      ${trace_id && html`<dt>Trace</dt><dd>${copyable(trace_id, 'trace id')}</dd>`}
      ${repeats !== undefined && html`<dt>Like runs just before</dt><dd>${repeats}</dd>`}
      ${unmeasured.length > 0 && html`<dt>Not measured</dt><dd>${unmeasured.join(', ')}</dd>`}</dl>
    ${table('results', ['Control', 'State', 'Found at that time'], rows)}`;
}

/** What a run's id, a receipt or an incident's id leads to. It gives no advice, since that of the past may now do harm. */
export function runPage(data: PageData, root: Root): Page {
  const { history, query } = data;
  const { runs, incidents } = history.lookUp(query.id ?? '');
  if (runs.length + incidents.length === 0) return { name: 'No such run', root, body: NOT_FOUND, status: 404 };
  const items = incidents.map((incident) => incidentItem(incident, history, (id) => runLink(root, id)));
  const body = html`${items.length > 0 && html`<h2>${items.length > 1 ? 'Incidents' : 'Incident'}</h2><ul id="its-incidents" class="items">${items}</ul>`}
    ${runs.map((report) => runSection(data, report, root))}`;
  return { name: runs[0] ? `Run ${runs[0].run_id}` : 'Incident', root, body };
}
