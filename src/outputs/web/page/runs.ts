import type { Report } from '../../../model/report.ts';
import { type Html, html } from '../../html/html.ts';
import { table } from '../../html/parts.ts';
import { runBadge, runFinding } from '../../html/run.ts';
import { moment } from '../../html/time.ts';
import { runLink } from './context.ts';

export const KINDS_OF_RUN = html`<p class="soft">An unattended run needs no unlock, and is kept when it finds a change. A credentialed run also sends the canaries.</p>`;

function runRow(report: Report): Html {
  const { run_id, time, lane, repeats } = report;
  return html`<tr id="${run_id}"><th scope="row">${runLink('./', run_id, moment(time))}</th><td>${lane}</td><td>${runBadge(report)}</td>
    <td class="wide">${runFinding(report)}${repeats !== undefined && html` <small>And ${repeats} like it just before.</small>`}</td></tr>`;
}

export function runTable(reports: Report[]): Html {
  return table('runs', ['Started', 'Kind', 'Result', 'Found at that time'], reports.map(runRow));
}
