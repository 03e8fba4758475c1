import * as z from 'zod';
import { stateInRun } from '../../../assess/proof.ts';
import { CHECKS, titleOf } from '../../../checks/registry.ts';
import { checkOf, isCanaryResult, type Report, type Result, reportSchema } from '../../../model/result.ts';
import { SEVERITY_CLASSES } from '../../../model/states.ts';
import type { History } from '../../../record/history.ts';
import { type Html, html, inWords, sentence, stateBadge, table, toneOf } from '../../html/html.ts';
import { changeItem, changesTrust, evidenceOf, incidentItem, runBadge, runFinding } from '../../html/items.ts';
import { localDate, localDay, moment, momentAndAge } from '../../html/time.ts';
import { copyable, type Page, type PageData, type Root, runLink } from './frame.ts';

// The pages that list runs and incidents.

const PAGE_SIZE = 50;
const LANES = reportSchema.shape.lane.options;
const untilSchema = z.union([z.iso.date(), z.iso.datetime()]);

/** A value that makes no sense is left out, and the form shows what is in force. */
const oneOf = <T extends string>(values: readonly T[], given?: string) => values.find((value) => value === given);
const countIn = (given?: string) => (/^\d{1,4}$/.test(given ?? '') ? Number(given) : 0);

function link(path: string, values: Record<string, string | number | undefined>, text: string): Html {
  const pairs = Object.entries(values).flatMap(([name, value]): [string, string][] =>
    value ? [[name, String(value)]] : [],
  );
  return html`<a href="./${path}?${String(new URLSearchParams(pairs))}">${text}</a>`;
}

function select(name: string, label: string, values: readonly string[], chosen: string | undefined): Html {
  const options = values.map(
    (value) => html`<option value="${value}"${value === chosen && html` selected`}>${inWords(value)}</option>`,
  );
  return html`<label>${label} <select name="${name}"><option value="">any</option>${options}</select></label>`;
}

export const KINDS_OF_RUN = html`<p class="soft">An unattended run needs no unlock, and is kept when it finds a change. A credentialed run also sends the canaries.</p>`;

function runRow(report: Report): Html {
  const { run_id, time, lane, repeats } = report;
  return html`<tr id="${run_id}"><th scope="row">${runLink('./', run_id, moment(time))}</th><td>${lane}</td><td>${runBadge(report)}</td>
    <td class="wide">${runFinding(report)}${repeats !== undefined && html` <small>And ${repeats} like it just before.</small>`}</td></tr>`;
}

export function runTable(reports: Report[]): Html {
  return table('runs', ['Started', 'Kind', 'Result', 'Found at that time'], reports.map(runRow));
}

export function historyPage({ history, query }: PageData): Page {
  const [lane, severity] = [oneOf(LANES, query.lane), oneOf(SEVERITY_CLASSES, query.class)];
  const until = untilSchema.safeParse(query.until).data;
  const untilMs = until === undefined ? undefined : (localDay(until)?.lastMs ?? Date.parse(until));
  const offset = countIn(query.skip);
  const found = [...history.runs({ lane, severity, untilMs, limit: offset + PAGE_SIZE + 1 })].slice(offset);
  const reports = found.slice(0, PAGE_SIZE);
  // A page starts at a time, so that new runs do not shift it. `skip` passes over those of that second already shown.
  const last = reports.at(-1)?.time;
  const skip = reports.filter(({ time }) => time === last).length + (last === until ? offset : 0);
  const filters = { lane, class: severity };
  const body = html`<h2>Runs</h2>${KINDS_OF_RUN}
    <form action="./history">${select('lane', 'Kind', LANES, lane)}${select('class', 'Severity class', SEVERITY_CLASSES, severity)}
      <label>Up to <input type="date" name="until" value="${untilMs !== undefined && localDate(untilMs)}"></label><button>Filter</button></form>
    ${reports.length > 0 ? runTable(reports) : html`<p>No run matches.</p>`}
    <nav aria-label="Pages" class="pages">${until && link('history', filters, 'Newest')}
      ${found.length > PAGE_SIZE && link('history', { ...filters, until: last, skip }, 'Older')}</nav>`;
  return { tab: 'history', name: 'Runs', root: './', body };
}

export function reviewsPage({ history, query }: PageData): Page {
  const incidents = history.incidents();
  const kinds = [...new Set(incidents.map(({ kind }) => kind))].sort();
  const kind = oneOf(kinds, query.kind);
  const offset = countIn(query.skip);
  const all = [
    ...incidents.filter((incident) => !kind || incident.kind === kind),
    ...(kind ? [] : history.reviews().filter(changesTrust)),
  ].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const items = all
    .slice(offset, offset + PAGE_SIZE)
    .map((item) => ('type' in item ? changeItem(item) : incidentItem(item, history, (id) => runLink('./', id))));
  const body = html`<h2>Incidents and reviews</h2>
    <p class="soft">Each security incident with who accepted it and why, and each change to what the exporter trusts.</p>
    <form action="./reviews">${select('kind', 'Kind of incident', kinds, kind)}<button>Filter</button></form>
    ${items.length > 0 ? html`<ul class="items">${items}</ul>` : html`<p>None is on record.</p>`}
    <nav aria-label="Pages" class="pages">${offset > 0 && link('reviews', { kind }, 'Newest')}
      ${all.length > offset + PAGE_SIZE && link('reviews', { kind, skip: offset + PAGE_SIZE }, 'Older')}</nav>`;
  return { tab: 'reviews', name: 'Incidents and reviews', root: './', body };
}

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
