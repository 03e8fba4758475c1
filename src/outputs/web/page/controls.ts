import { hash } from 'node:crypto';
import type { Control } from '../../../assess/controls.ts';
import { CHECK_TITLES, CHECKS, type CheckName, isCredentialed, REGISTRY } from '../../../checks/registry.ts';
import type { Result } from '../../../model/result.ts';
import { type DueReason, isFailing, isUnlocked } from '../../../model/states.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { toneOf } from '../../coverage/tone.ts';
import { type Html, html } from '../../html/html.ts';
import { badge, evidenceOf, prose, sentence, stateBadge, table } from '../../html/parts.ts';
import { ago, moment, momentAndAge } from '../../html/time.ts';
import { copyable } from './context.ts';
import { nextStep } from './warnings.ts';

const DUE: Record<DueReason, string> = {
  never_run: 'no run has a result for each of them yet',
  too_old: 'their last run is too old',
  config_changed: 'the config has changed',
  gateway_changed: 'the gateway was updated',
  catalog_changed: "the gateway's tools or hosts have changed",
  settings_changed: 'a key, a host or a setting of the gateway has changed',
  last_run_failed: 'one was unavailable',
};

function stateOf(control: Control): Html {
  const { state, outdated, result } = control;
  if (result?.cause === 'not_configured') return badge('not configured', 'unproved');
  return outdated ? badge(`${state}, but outdated`, 'unproved') : stateBadge(state, toneOf(control));
}

/** Where an incident is open for a failure, the advice is there, with an `accept` that takes only that incident. */
function advice({ cause, next_step }: Result, { incident }: Control, { incidents }: Snapshot): Html | undefined {
  if (incident || incidents.some((open) => open.cause === cause))
    return html`<p><a href="#incidents">See the open incident</a></p>`;
  return next_step === undefined ? undefined : nextStep(next_step);
}

/** A result that lasts is worded as the past, and only a failure gets advice, since the vault may have changed since. */
function findingOf(check: CheckName, view: Control, snapshot: Snapshot, brief = false): Html {
  const { result, severity, sinceMs, lastRunMs } = view;
  if (!result) return html`No fresh result, so nothing is proved.`;
  if (result.cause === 'other_lane') return html`No credentialed run has measured it yet.`;
  const evidence = html`<small class="evidence">${evidenceOf(result, copyable)}</small>`;
  if (brief && severity === 'none') return evidence;
  const past = isCredentialed(check) && lastRunMs !== undefined && sinceMs !== undefined;
  const since = sinceMs !== undefined && html`<p>Failing since ${momentAndAge(sinceMs, snapshot.nowMs)}.</p>`;
  return html`${past && 'Last run: '}${sentence(result.reason)} ${result.cause === 'locked' && 'This is normal.'}
    ${evidence}${isFailing(severity) && [since, advice(result, view, snapshot)]}`;
}

function cells(view: Control, nowMs: number, finding: Html): Html {
  const { lastRunMs } = view;
  const measured =
    lastRunMs === undefined
      ? 'never'
      : html`${ago(lastRunMs, nowMs)}<span class="if-stale">${moment(lastRunMs)}</span>`;
  return html`<td>${stateOf(view)}</td><td class="soft">${measured}</td><td class="wide">${finding}</td>`;
}

function canaryRow(canary: Control, snapshot: Snapshot): Html {
  const { check: channel, alias = '' } = canary;
  return html`<tr id="${channel}-${hash('sha256', alias).slice(0, 8)}" class="canary"><th scope="row">${alias}</th>
    ${cells(canary, snapshot.nowMs, findingOf(channel, canary, snapshot, true))}</tr>`;
}

/** With several canaries, the check's own row has the state of the worst, and each gets a row below it. */
function checkRows(check: CheckName, snapshot: Snapshot): Html {
  const { checks, rows, nowMs } = snapshot;
  const own = rows.filter((row) => row.check === check && row.alias);
  const several = own.length > 1;
  const passing = own.filter(({ state }) => state === 'ok').length;
  const finding = several
    ? html`${passing} of ${own.length} passed in their last run.`
    : findingOf(check, checks[check], snapshot);
  return html`<tr id="${check}"><th scope="row">${CHECK_TITLES[check]}${own.length === 1 && html` <small>${own[0]?.alias}</small>`}</th>
    ${cells(checks[check], nowMs, finding)}</tr>${several && own.map((canary) => canaryRow(canary, snapshot))}`;
}

function due({ due, rows, checks }: Snapshot): Html | false {
  const unproved = rows.some(({ check, proof }) => isCredentialed(check) && proof === 'unproved');
  const why = due.map((reason) => DUE[reason]).join(', and ') || (unproved && 'not all of them are proved');
  if (!why) return false;
  const run = isUnlocked(checks.vault.state) ? 'Run' : 'Unlock the vault, run';
  const step = `${run} \`agent-gateway-exporter check --credentialed\` and approve it if the app asks.`;
  return html`<p id="due" class="notice unproved">The canaries need a new run: ${why}. ${prose(step, copyable)}</p>`;
}

export function controls(snapshot: Snapshot): Html {
  const rows = CHECKS.map((check) => checkRows(check, snapshot));
  return html`<section id="controls"><h2>Controls</h2>
    <p class="soft">A canary is a harmless test action that the gateway performs with a stored credential. It needs an unlocked vault.</p>
    ${table('controls', ['Control', 'State', 'Measured', 'Finding'], rows)}${due(snapshot)}
    <details id="meanings"><summary>What a pass of each control means</summary>
    <dl>${CHECKS.map((check) => html`<dt>${CHECK_TITLES[check]}</dt><dd>${prose(REGISTRY[check].proves)}</dd>`)}</dl></details>
  </section>`;
}
