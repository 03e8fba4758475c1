import { CHECK_TITLES, CHECKS, type CheckName, REGISTRY } from '../../checks/registry.ts';
import { DAY_MS, HOUR_MS } from '../../model/time.ts';
import { failuresOf, gapsOf, percent, sharesOf, totalsOf, wasUnused } from '../coverage.ts';
import { type Html, html, prose, stateBadge, table } from '../html/html.ts';
import { duration, moment, roundTimes } from '../html/time.ts';
import { axis, chart, legend, outageCells, whatFailed } from '../html/timeline.ts';
import type { PeriodFacts } from './gather.ts';

/** A chart shows the days before the record as blank, up to this far back. */
const BLANK_MS = 400 * DAY_MS;

function shareRow(check: CheckName, { spans, configured, closed }: PeriodFacts): Html {
  const totals = totalsOf(spans, check);
  const { awake, ...shares } = sharesOf(totals);
  const aliases = configured.get(check);
  const cells = Object.entries(shares).map(
    ([name, ms]) =>
      html`<td data-label="${name}" class="share ${name === 'failing' && ms > 0 && 'failed'}">${percent(ms, awake)} <small>${ms > 0 && duration(ms)}</small></td>`,
  );
  const nothing = wasUnused(totals, aliases !== undefined)
    ? `${aliases || closed ? 'Not in use' : 'Not configured'}, so never proved.`
    : awake === 0 && 'No awake time is on record, so nothing is proved.';
  const notes = [
    !closed && aliases && aliases.length > 0 && `Now configured: ${aliases.join(', ')}. `,
    !nothing &&
      totals.unused > 0 &&
      html`<b>Not in use for ${duration(totals.unused)}, which the shares leave out.</b> `,
    !nothing && !closed && !aliases && html`<b>Not configured now.</b>`,
  ];
  return html`<tr id="${check}"><th scope="row">${CHECK_TITLES[check]}</th>${nothing ? html`<td colspan="3">${nothing}</td>` : cells}
    <td class="wide" data-label="A pass means:"><small>${prose(REGISTRY[check].proves)} ${notes}</small></td></tr>`;
}

function track(check: CheckName, { spans }: PeriodFacts, edges: number[]): Html {
  return html`<div class="track"><span>${CHECK_TITLES[check]}</span>${chart(spans, check, edges, `${CHECK_TITLES[check]} over the period. The tables give the figures.`)}</div>`;
}

export function controls(evidence: PeriodFacts): Html {
  const { sinceMs, untilMs, late, spans } = evidence;
  const [unit, stepMs] = untilMs - sinceMs > 2 * DAY_MS ? ['day', DAY_MS] : ['hour', HOUR_MS];
  const edges = roundTimes(Math.max(sinceMs, Math.min(late?.startMs ?? sinceMs, untilMs - BLANK_MS)), untilMs, stepMs);
  const rows = CHECKS.map((check) => shareRow(check, evidence));
  const [first, last] = [spans[0], spans.at(-1)];
  return html`<section id="controls"><h2>Controls</h2>
    <p>Shares of awake time${first && last && html` from ${moment(first.from)} to ${moment(last.to)}`}. Sleep is left out. Time in which the
      exporter was not running counts as unproved, and so does a result that was missing, stale, skipped, delayed or not approved.
      A locked vault that refuses calls is proved. A canary is a harmless test action, and with several of a kind the worst counts.</p>
    ${table('shares', ['Control', 'Proved', 'Failing', 'Unproved', 'A pass means'], rows)}
    <figure><h3>By ${unit}, in the Mac's local time</h3>${CHECKS.map((check) => track(check, evidence, edges))}<div class="track"><span></span>${axis(edges)}</div>${legend()}
    <figcaption><small>Each column is one ${unit}, split by its awake time. One with a failure stands taller, however short the failure was.</small></figcaption></figure></section>`;
}

export function outages({ withLeadUp, sinceMs, closed }: PeriodFacts): Html {
  const ifOngoing = closed ? "not ended by the period's end" : undefined;
  const failures = failuresOf(withLeadUp, sinceMs).map(
    (failure) =>
      html`<tr><th scope="row">${whatFailed(failure)}</th><td>${stateBadge(failure.state, failure.tone)}</td>${outageCells(failure, ifOngoing)}</tr>`,
  );
  const gaps = gapsOf(withLeadUp, sinceMs).map((gap) => html`<tr>${outageCells(gap, ifOngoing)}</tr>`);
  const none = html`<p>None is on record.</p>`;
  return html`<section id="failures"><h2>Failures</h2><p>One that began before the period is shown from its start, and so is a gap.</p>
    ${failures.length > 0 ? table('periods', ['Control', 'State', 'From', 'To', 'Length'], failures) : none}</section>
    <section id="gaps"><h2>Gaps</h2><p>The exporter was not running, so nothing is proved. The record cannot tell whether the Mac was on.</p>
    ${gaps.length > 0 ? table('periods', ['From', 'To', 'Length'], gaps) : none}</section>`;
}
