import type { Canary, Config } from '../../config/load.ts';
import type { Reply, TransportFault } from '../../gateway/types.ts';
import { DAY_MS } from '../../model/time.ts';
import type { Action, Input, Tools, Verdict } from '../check.ts';
import { judgeProbe } from '../vault/judge.ts';
import type { CanaryCause } from './causes.ts';
import { judgeNoOutput } from './judge.ts';

const LOCK_MAY_CAUSE = ['declined', 'transport', 'not_recorded', 'server_down'];
const LOCK_POLLS = 11;
const LOCK_POLL_MS = 200;

export function judged<Output, Fault extends string, T>(
  reply: Reply<Output, Fault>,
  judge: (output: Output) => T,
): Reply<T, Fault> {
  return reply.kind === 'done' ? { ...reply, output: judge(reply.output) } : reply;
}

/** For a check that does not tell all of a canary's failures apart. */
export function narrowed<C extends string>(
  verdict: Verdict,
  causes: Record<C, unknown>,
  other: NoInfer<C>,
): Verdict<C> {
  return { ...verdict, cause: verdict.cause in causes ? (verdict.cause as C) : other };
}

/** Whether the next action is expected to raise a card. */
export function mayAsk({ credentialed }: Config, earlier: readonly Action[]): boolean {
  return credentialed.approval === 'per-call' || !earlier.some(({ admission }) => admission);
}

/**
 * A lock declines a pending card just before it takes effect, breaks off an SSH action and stops each MCP server, so
 * none is a finding until the vault is seen to stay open. The catalog shows that without a row, and the checkpoint
 * shows a lock that has already ended.
 */
async function lockedMeanwhile({ gateway, checkpoint, system }: Tools, input: Input): Promise<boolean> {
  for (let polls = 1; ; polls++) {
    const catalog = await gateway.catalog();
    const open = catalog.kind === 'catalog' && catalog.namesHosts;
    const closed = !open && input.catalog?.namesHosts;
    if (closed || polls === LOCK_POLLS) {
      if (!open && judgeProbe((await input.calls.probe()).reply) === 'locked') return true;
      const [before, now] = [input.checkpoint, await checkpoint.peek()];
      return before?.counter !== now?.counter && before?.generation === now?.generation;
    }
    await system.wait(LOCK_POLL_MS);
  }
}

/**
 * Sends an action once, and judges whatever keeps it from bringing back an output. It is never sent again, since a call
 * without an answer may still have run.
 */
export async function sendAction<C extends string, Fault extends TransportFault>(
  tools: Tools,
  input: Input,
  timeoutSeconds: number,
  send: (timeoutMs: number) => Promise<Reply<Verdict<C>, Fault>>,
): Promise<Verdict<C | Fault | CanaryCause>> {
  const { approval, approval_timeout_seconds } = tools.config.credentialed;
  // Any call may raise a card, since a key can ask on each use whatever the config says.
  const waitedMs = (timeoutSeconds + approval_timeout_seconds) * 1000;
  const { reply, event: audit_event, rows } = await input.calls.make(() => send(waitedMs), waitedMs);
  const admission = 'admission' in reply ? reply.admission : undefined;
  if (reply.kind === 'done')
    return { ...reply.output, admission, answered: true, evidence: { ...reply.output.evidence, audit_event } };

  const gatewayAnswersNow = reply.kind === 'silent' && judgeProbe((await input.calls.probe()).reply) !== 'no_answer';
  // More than one row means that other agents are at work, and then none of them shows that a card was approved.
  const intentWritten = approval !== 'none' && mayAsk(tools.config, input.actions) ? rows === 1 : rows > 0;
  const failure = judgeNoOutput(reply, { waitedMs, intentWritten, gatewayAnswersNow });
  const locked = LOCK_MAY_CAUSE.includes(failure) && (await lockedMeanwhile(tools, input));
  return { cause: locked ? 'vault_locked' : failure, admission, evidence: { audit_event } };
}

/** The same for a canary, whose receipt must be a new one. */
export async function sendCanary<C extends string, Fault extends TransportFault, T extends Canary>(
  tools: Tools,
  input: Input,
  canary: T,
  send: (input: Input, canary: T, timeoutMs: number) => Promise<Reply<Verdict<C>, Fault>>,
): Promise<Verdict<C | Fault | CanaryCause | 'repeated_receipt'>> {
  const verdict = await sendAction(tools, input, canary.timeout_seconds, (timeoutMs) => send(input, canary, timeoutMs));
  // Over the years, short ids of different canaries meet by chance.
  const repeated = tools
    .receiptsLike(verdict)
    .some(({ target = canary.target, timeMs }) => target === canary.target || tools.system.nowMs() - timeMs < DAY_MS);
  if (!repeated) return verdict;
  const { http_status, audit_event } = verdict.evidence ?? {};
  return { ...verdict, cause: 'repeated_receipt', evidence: { http_status, audit_event } };
}
