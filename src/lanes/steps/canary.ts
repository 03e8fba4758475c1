import { judgeNoOutput } from '../../checks/canary.ts';
import { judgeHttp } from '../../checks/http.ts';
import { judgeSsh } from '../../checks/ssh.ts';
import { judgeProbe } from '../../checks/vault.ts';
import type { HttpCanary, SshCanary } from '../../config/load.ts';
import type { Reply } from '../../gateway/types.ts';
import type { Canary } from '../../model/states.ts';
import { causeOf, type Verdict } from '../../model/verdict.ts';
import type { Context } from '../context.ts';
import type { Run } from '../run.ts';
import { notePeer, pinTarget } from '../targets.ts';
import { call } from './call.ts';
import { probe } from './vault.ts';

interface Action<C extends Canary, Output> {
  canary: C;
  target: HttpCanary | SshCanary;
  send(timeoutMs: number): Promise<Reply<Output>>;
  judge(output: Output): Verdict<C>;
}

/** Sends the action once. It is never sent again, since a call without an answer may still have run. */
async function perform<C extends Canary, Output>(
  context: Context,
  run: Run,
  action: Action<C, Output>,
  approvalMs: number,
): Promise<void> {
  const { canary, target } = action;
  const conclude = run.begin(canary);
  const waitedMs = target.timeout_seconds * 1000 + approvalMs;
  const { sleeps } = context.clock.read();
  const { reply, event, rows } = await call(context, run, () => action.send(waitedMs));

  let verdict: Verdict<C>;
  if (reply.kind === 'done') {
    verdict = action.judge(reply.output);
  } else {
    const gatewayAnswersNow = reply.kind === 'silent' && judgeProbe(await probe(context, run)) !== 'no_answer';
    verdict = { cause: judgeNoOutput(reply, { waitedMs, journalGrew: rows > 0, gatewayAnswersNow }) } as Verdict<C>;
    if (context.clock.read().sleeps !== sleeps && !causeOf(canary, verdict.cause).incident)
      verdict = { cause: 'slept' } as Verdict<C>;
  }
  conclude({ ...verdict, evidence: { target_alias: target.target_alias, ...verdict.evidence, audit_event: event } });
}

export async function checkCanary(context: Context, run: Run, canary: Canary, approvalMs: number): Promise<void> {
  const { config, gateway, store } = context;
  const { http, ssh } = config.canaries;
  if (canary === 'http' && http) {
    await perform(
      context,
      run,
      {
        canary,
        target: http,
        send: (timeoutMs) => gateway.http(http, timeoutMs),
        judge(output) {
          const verdict = judgeHttp(output, http.expected_status);
          if (verdict.cause === 'receipt') pinTarget(context, canary);
          return verdict;
        },
      },
      approvalMs,
    );
  } else if (canary === 'ssh' && ssh) {
    await perform(
      context,
      run,
      {
        canary,
        target: ssh,
        send: (timeoutMs) => gateway.ssh(ssh, timeoutMs),
        judge(output) {
          const verdict = judgeSsh(output, store.pins.read().ssh?.peer);
          if (verdict.cause === 'receipt') pinTarget(context, canary, output.peer);
          else notePeer(context, output.peer);
          return verdict;
        },
      },
      approvalMs,
    );
  }
}
