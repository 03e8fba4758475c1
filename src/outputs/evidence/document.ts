import manifest from '../../../package.json' with { type: 'json' };
import { gapsOf } from '../coverage/outages.ts';
import { Html, html } from '../html/html.ts';
import { changeItem, changesTrust, incidentItem } from '../html/reviews.ts';
import { duration, localDate, moment, plural } from '../html/time.ts';
import { controls, outages } from './controls.ts';
import type { Evidence } from './gather.ts';
import { journal } from './journal.ts';
import { runs } from './runs.ts';
import { STYLE } from './style.ts';

const CONTENTS = {
  controls: 'Controls',
  incidents: 'Incidents',
  changes: 'Changes of trust',
  journal: 'Journal',
  limits: 'Limits',
  failures: 'Failures',
  gaps: 'Gaps',
  runs: 'Credentialed runs',
};

const LIMITS = [
  "That this file, or the record behind it, is unedited. Neither is signed, and the Mac's user can change both, stop the exporter or accept an incident. Compare the heads and incidents with a copy kept elsewhere, such as in Prometheus.",
  "Who a person was, or when a thing happened. Names are those of accounts on the Mac, and times are from the Mac's clock. Where the clock was set back, the time counts once and the worse state stands.",
  "That a control held between two measurements. A result counts until the next, or until it is stale. A canary's pass counts until a new run is due.",
  "What the journal's rows say. They are encrypted, so we prove only that rows were added around an action, and some of those may be another agent's.",
  'That the journal was sound before the exporter first saw it, or before a person accepted a new baseline.',
  "That any credential other than the canaries' works, or that what agents did through the gateway was wise.",
  'That a locked vault refuses every tool. Only a probe and the configured canaries are tried.',
  'Anything about the time in which the Mac slept or the exporter was not running.',
];

function lateStart({ late, sinceMs }: Evidence): Html | undefined {
  if (!late) return undefined;
  const why = late.keepDays
    ? `The record keeps only ${plural(late.keepDays, 'day')}, and so starts`
    : 'The record starts only';
  return html`<p id="late" class="notice configuration"><b>The first ${duration(late.startMs - sinceMs)} of this period are not covered.</b>
    ${why} at ${moment(late.startMs)}. The shares below say nothing about the time before.</p>`;
}

function overview(evidence: Evidence): Html {
  const { spans, incidents, reviews, runs } = evidence;
  const time = (chosen: typeof spans) => duration(chosen.reduce((sum, { from, to }) => sum + to - from, 0));
  const open = incidents.filter(({ accepted_at }) => !accepted_at).length;
  const damaged = reviews.some(({ type }) => type === 'record_damaged' || type === 'record_restored');
  return html`${lateStart(evidence)}
    ${open > 0 && html`<p class="notice security"><b>${plural(open, 'security incident is', 'security incidents are')} still open.</b></p>`}
    ${damaged && html`<p class="notice security"><b>The record was damaged, deleted or replaced in this period,</b> so history may be missing.</p>`}
    <dl id="overview"><dt>Watched</dt><dd>${time(spans.filter(({ checks }) => typeof checks !== 'string'))} awake, and ${time(spans.filter(({ checks }) => checks === 'asleep'))} asleep</dd>
    <dt>Not watched</dt><dd>${time(spans.filter(({ checks }) => checks === 'gap'))}, in ${plural(gapsOf(spans).length, 'gap')}</dd>
    <dt>Incidents</dt><dd>${incidents.length}${incidents.length > 0 && `, with ${open} still open`}</dd>
    <dt>Changes of trust</dt><dd>${reviews.filter(changesTrust).length}</dd><dt>Credentialed runs</dt><dd>${runs.length}</dd></dl>`;
}

function list(items: Html[]): Html {
  return items.length > 0 ? html`<ul class="items">${items}</ul>` : html`<p>None is on record.</p>`;
}

/** One file with no script and no outside asset. */
export function renderEvidence(evidence: Evidence): string {
  const { sinceMs, nowMs, incidents, reviews } = evidence;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Agent gateway evidence, ${localDate(sinceMs)} to ${localDate(nowMs)}</title><style>${new Html(STYLE)}</style></head>
<body><header><h1>Agent gateway evidence</h1>
<p>From ${moment(sinceMs)} to ${moment(nowMs)}, for one Mac. The gateway holds credentials and acts for AI agents. The exporter tests it from
outside, and ${manifest.name} ${manifest.version} wrote this file from its record.</p>
<nav aria-label="Contents">${Object.entries(CONTENTS).map(([id, text]) => html`<a href="#${id}">${text}</a>`)}</nav></header>
<main>${overview(evidence)}${controls(evidence)}
<section id="incidents"><h2>Incidents</h2><p>Each security finding that was open at some time in the period. One stays open until a person accepts it.</p>
${list(incidents.map((incident) => incidentItem(incident, (id) => html`<code>${id}</code>`)))}</section>
<section id="changes"><h2>Changes of trust</h2><p>Each time that a person accepted a changed target or another journal, and whatever befell the record itself.</p>
${list(reviews.filter(changesTrust).map(changeItem))}</section>
${journal(evidence)}
<section id="limits"><h2>What this cannot prove</h2><ul>${LIMITS.map((text) => html`<li>${text}</li>`)}</ul></section>
${outages(evidence)}${runs(evidence)}</main></body></html>
`.markup;
}
