// The pages that list runs and incidents.
import * as z from 'zod';
import { type Report, reportSchema } from '../../../model/report.ts';
import { SEVERITY_CLASSES } from '../../../model/states.ts';
import { inWords } from '../../html/badges.ts';
import { type Html, html, table } from '../../html/html.ts';
import { changeItem, changesTrust, incidentItem } from '../../html/reviews.ts';
import { runBadge, runFinding } from '../../html/run.ts';
import { localDate, localDay, moment } from '../../html/time.ts';
import { type Page, type PageData, runLink } from './frame.ts';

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
