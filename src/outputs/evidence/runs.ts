import { stateOf } from '../../assess/proof.ts';
import { titleOf } from '../../checks/registry.ts';
import { type Report, stateIn } from '../../model/report.ts';
import { checkOf, isCanaryResult, type Result } from '../../model/result.ts';
import { isFailing } from '../../model/states.ts';
import { toneOf } from '../coverage/tone.ts';
import { type Html, html } from '../html/html.ts';
import { badge, evidenceOf, joined, sentence } from '../html/parts.ts';
import { canariesIn, runBadge, runFinding } from '../html/run.ts';
import { moment } from '../html/time.ts';
import type { Evidence } from './gather.ts';

function resultLine(result: Result): Html {
  const { outcome, reason, target_alias, audit_event } = result;
  const canary = isCanaryResult(result);
  const rows = audit_event && audit_event.outcome !== 'present' && html`<b>audit rows ${audit_event.outcome}</b>`;
  // A pass always has the expected status, and a year of them is long enough.
  const shown = outcome === 'ok' ? { ...result, http_status: undefined } : result;
  return html`<li>${badge(outcome, toneOf(stateOf(result)))} ${canary ? html`${checkOf(result).toUpperCase()} <b>${target_alias}</b>` : html`<b>${titleOf(checkOf(result))}</b>`}
${outcome !== 'ok' && sentence(reason)} ${joined([evidenceOf(shown), rows])}</li>`;
}

function runItem(report: Report): Html {
  const failures = report.checks.filter((result) => !isCanaryResult(result) && isFailing(result.severity_class));
  const sent = canariesIn(report).filter(({ cause }) => cause !== 'not_due');
  return html`<li id="${report.run_id}"><p class="run"><b>${moment(report.time)}</b> ${runBadge(report)} ${runFinding(report)}
<small><code>${report.run_id}</code> · approval declared as ${report.approval}: ${stateIn(report, 'authorization')}</small></p><ul class="receipts">${[...failures, ...sent].map(resultLine)}</ul></li>`;
}

export function runs({ runs }: Evidence): Html {
  return html`<section id="runs"><h2>Credentialed runs</h2>
    <p>In each, the gateway was asked to perform the canaries with its stored credentials. A request id or receipt can be looked up in the
      canary's own log, and audit rows in the gateway's journal.</p>
    ${runs.length > 0 ? html`<ul class="items">${runs.map(runItem)}</ul>` : html`<p>None is on record.</p>`}</section>`;
}
