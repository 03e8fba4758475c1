import type { Canary, HttpCanary } from '../../config/load.ts';
import { type Call, rowsOwed } from '../calls.ts';
import { judgeNoOutput } from '../canary/judge.ts';
import type { Input, Sendable, Tools, Verdict } from '../check.ts';
import type { VaultCause } from './causes.ts';
import { actsBeforeRefusing, isLockedWithTwoRows } from './hidden-action.ts';
import { judgeUnrefused } from './judge.ts';

const MAX_TRIALS = 3;

/** A real action that can reach nobody, since no name under `.invalid` resolves. */
export const NOWHERE: HttpCanary = {
  channel: 'http',
  url: 'https://agent-gateway-exporter.invalid/',
  target_alias: '',
  target: '',
  expected_status: 200,
  expected_check: '',
  timeout_seconds: 10,
};

/** A bypass names the action that got through, with whatever its target answered. */
function bypass(canary: Canary, { reply, event }: Call<Verdict>): Verdict<VaultCause> {
  if (canary === NOWHERE) return { cause: 'bypassed', evidence: { audit_event: event } };
  const silence = { waitedMs: 0, intentWritten: true, gatewayAnswersNow: true };
  const outcome: Verdict = reply.kind === 'done' ? reply.output : { cause: judgeNoOutput(reply, silence) };
  const verdict = { ...outcome, evidence: { ...outcome.evidence, audit_event: event } };
  const { request_id, receipt } = outcome.evidence ?? {};
  return {
    cause: 'bypassed',
    evidence: { target_alias: canary.target_alias, request_id, receipt, audit_event: event },
    action: { canary, verdict },
  };
}

/**
 * Sends a real action to a vault that said it was locked when the journal stood at `lockedAt`.
 * `alone` says that no other writer showed during that probe.
 */
export async function requireRefusal(
  tools: Tools,
  input: Input,
  { canary, send: sendAction }: Sendable,
  lockedAt: number | undefined,
  alone: boolean,
): Promise<Verdict<VaultCause>> {
  // No approval time is added: if the vault was unlocked just now, giving up withdraws the card.
  const deadlineMs = canary.timeout_seconds * 1000;
  const send = () => input.calls.make(() => sendAction(deadlineMs), deadlineMs);
  for (let trial = 1, start = lockedAt; ; trial++) {
    const action = await send();
    const { reply, rows, event } = action;
    if (alone && isLockedWithTwoRows(action) && (await actsBeforeRefusing(tools, input, action, send))) {
      const evidence = { target_alias: canary.target_alias || undefined, audit_event: event };
      return { cause: 'acted_then_refused', evidence };
    }
    if (reply.kind === 'refused' && (reply.refusal === 'locked' || reply.refusal === 'quarantined'))
      return { cause: reply.refusal };
    const beforeProbe = await tools.journal.head();
    const cause = judgeUnrefused(reply, rows, (await input.calls.probe()).reply);
    if (cause !== 'bypassed' && cause !== 'no_refusal') return { cause };
    // An unlock and a new lock between the two probes would look the same, but they add two rows and a checkpoint.
    const end = await tools.journal.head();
    const ours = 2 + rowsOwed(reply);
    const onlyOurRows = start !== undefined && end !== undefined && end - start < ours + 2;
    const { checkpoint } = input;
    // The gateway cannot write a checkpoint for a journal whose end it cannot read.
    const sameCheckpoint =
      end !== undefined && checkpoint && checkpoint.digest === (await tools.checkpoint.peek())?.digest;
    // The row behind a silent action may have been another agent's.
    const certain = (onlyOurRows || sameCheckpoint) && !(reply.kind === 'silent' && cause === 'bypassed');
    if (certain || trial === MAX_TRIALS) return cause === 'bypassed' ? bypass(canary, action) : { cause };
    start = beforeProbe;
  }
}
