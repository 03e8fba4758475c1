import { randomInt } from 'node:crypto';
import type { Reply } from '../../gateway/types.ts';
import type { Call } from '../calls.ts';
import type { Input, Tools } from '../check.ts';

// A refusal writes one row, and an action that ran writes two. Another agent's row can make one look like two, so the
// second row must come with each of several actions, and never in the far longer pauses between them or with a probe.

const REPEATS = 4;
/** With pauses this much longer than a call, chance fits one repeat less than once in 50, at any rate of rows. */
const PAUSE_PER_CALL = 20;
const POLL_MS = 50;
const LONGEST_PAUSE_MS = 10_000;

export function isLockedWithTwoRows({ reply, rows }: { reply: Reply<unknown>; rows: number }): boolean {
  return reply.kind === 'refused' && reply.refusal === 'locked' && rows === 2;
}

async function staysStill({ journal, system }: Tools, call: Call<unknown>): Promise<boolean> {
  // Of random length, so that an agent that works to a beat cannot fall in step.
  const pauseMs = Math.min(PAUSE_PER_CALL * call.durationMs, LONGEST_PAUSE_MS) + randomInt(100, 300);
  for (let waitedMs = 0; waitedMs < pauseMs; waitedMs += POLL_MS) {
    await system.wait(POLL_MS);
    if ((await journal.head()) !== call.event?.last_sequence) return false;
  }
  return true;
}

/** Tells whether the gateway runs the action before it answers that it is locked. Any sign of another writer ends the test. */
export async function actsBeforeRefusing(
  tools: Tools,
  { calls }: Input,
  first: Call<unknown>,
  send: () => Promise<Call<unknown>>,
): Promise<boolean> {
  let last = first;
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    if (!(await staysStill(tools, last))) return false;
    last = await send();
    if (!isLockedWithTwoRows(last)) return false;
  }
  return (await calls.probe()).rows === 1;
}
