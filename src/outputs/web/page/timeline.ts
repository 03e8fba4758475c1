import { CHECK_TITLES, CHECKS, titleOf } from '../../../checks/registry.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../model/time.ts';
import { type Failure, failuresOf, gapsOf, type Period } from '../../coverage/outages.ts';
import { percent, sharesOf, totalsOf } from '../../coverage/shares.ts';
import { type Span, spansOf } from '../../coverage/spans.ts';
import { axis, chart, legend } from '../../html/chart.ts';
import { type Html, html } from '../../html/html.ts';
import { badge, stateBadge, table } from '../../html/parts.ts';
import { periodCells } from '../../html/periods.ts';
import { moment, plural, roundTimes, zoneAt } from '../../html/time.ts';
import type { PageData } from './context.ts';

const RANGES = [
  { name: '1h', label: 'Hour', lengthMs: HOUR_MS, stepMs: 15_000 },
  { name: '1d', label: 'Day', lengthMs: DAY_MS, stepMs: 5 * MINUTE_MS },
  { name: '7d', label: 'Week', lengthMs: 7 * DAY_MS, stepMs: 30 * MINUTE_MS },
  { name: '90d', label: '90 days', lengthMs: 90 * DAY_MS, stepMs: DAY_MS },
] as const;
const OUTAGES_OPEN = 5;
const OUTAGES_LISTED = 100;

function outageRow(outage: Failure | Period): Html {
  if (!('checks' in outage))
    return html`<tr id="gap-${outage.from}"><th scope="row">Exporter</th><td class="rest">${badge('not running', 'unproved')}</td>${periodCells(outage)}</tr>`;
  const { checks, state, tone, from, to } = outage;
  return html`<tr id="outage-${checks[0]}-${from}"><th scope="row"><a href="./history?until=${new Date(to).toISOString()}">${checks.map(titleOf).join(', ')}</a></th>
    <td class="rest">${stateBadge(state, tone)}</td>${periodCells(outage)}</tr>`;
}

function outages(spans: Span[]): Html {
  const all = [...failuresOf(spans, CHECKS), ...gapsOf(spans)].sort((a, b) => b.from - a.from);
  if (all.length === 0) return html`<p>None is on record in this range.</p>`;
  const list = (from: number, to: number) =>
    table('outages', ['What', 'State', 'From', 'To', 'Length'], all.slice(from, to).map(outageRow));
  return html`${list(0, OUTAGES_OPEN)}${
    all.length > OUTAGES_OPEN &&
    html`<details id="earlier-outages"><summary>${plural(all.length - OUTAGES_OPEN, 'earlier outage')}</summary>${list(OUTAGES_OPEN, OUTAGES_LISTED)}
      ${all.length > OUTAGES_LISTED && html`<p>These are the newest ${OUTAGES_LISTED}. <code>agent-gateway-exporter evidence</code> lists them all.</p>`}</details>`
  }`;
}

export function timeline({ snapshot, history }: PageData, rangeName: string | null): Html {
  const { nowMs, record } = snapshot;
  const range =
    RANGES.find(({ name }) => name === rangeName) ?? RANGES[nowMs - record.identity.created_ms < HOUR_MS ? 0 : 1];
  const edges = roundTimes(nowMs - range.lengthMs, nowMs, range.stepMs);
  const [startMs = nowMs] = edges;
  const segments = history.timeline(startMs);
  const fromMs = Math.max(startMs, history.timelineStart() ?? nowMs);
  const spans = spansOf(segments, fromMs, nowMs);
  const tracks = CHECKS.map((check) => {
    const { proved, failing, awake } = sharesOf(totalsOf(spans, check));
    const unused = !snapshot.checks[check].proof && proved + failing === 0;
    const share = unused ? 'not configured' : `${percent(proved, awake)} proved`;
    const label = `${CHECK_TITLES[check]}: ${share}, ${percent(failing, awake)} failing`;
    return html`<div id="track-${check}" class="track"><span>${CHECK_TITLES[check]}</span>${chart(spans, check, edges, label)}<small>${share}</small></div>`;
  });
  const links = RANGES.map(
    ({ name, label }) =>
      html`<a href="./?range=${name}#timeline" aria-current="${String(name === range.name)}">${label}</a>`,
  );
  return html`<section id="timeline"><div class="heading"><h2>Timeline</h2><nav aria-label="Range" class="tabs">${links}</nav></div>
    ${tracks}<div class="track"><small>${zoneAt(nowMs)}</small>${axis(edges)}</div>${legend()}
    <p><small>Shares are of awake time since ${moment(fromMs)}. Time in which the exporter was not running is unproved.</small></p>
    <div id="outages"><h3>Outages</h3>${outages(spans)}</div></section>`;
}
