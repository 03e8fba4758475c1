import { type AnonymousCall, callAnonymously } from '../../checks/http/anonymous.ts';
import type { Context } from '../../runner/context.ts';
import type { Diagnosis } from './diagnosis.ts';

function judgeRefusal(call: AnonymousCall): Omit<Diagnosis, 'name'> {
  if ('failure' in call) return { status: 'failed', detail: call.failure.reason, fix: call.failure.fix };
  const { outcome, status } = call;
  if (outcome === 'refused') return { status: 'ok', detail: 'the canary refuses a call with no credential' };
  if (status < 300) {
    const fix = 'Use `agent-gateway-exporter canary http`, and see that no proxy adds the credential.';
    return { status: 'failed', detail: 'the canary accepts a call with no credential, so its 200 proves nothing', fix };
  }
  if (status === 401 || status === 403) {
    const detail = `the call was refused (${status}), but not in the canary's words, so that may be a proxy`;
    return { status: 'warning', detail, fix: 'Let calls with no credential through to the canary.' };
  }
  const fix = 'Check its URL, and that it is running.';
  return { status: 'failed', detail: `the canary gave ${status} where 401 was expected`, fix };
}

export async function diagnoseCanaryRefusals({ config, signal }: Context, requested: boolean): Promise<Diagnosis[]> {
  const name = 'http_canary_refusal';
  const canaries = config.canaries.filter((canary) => canary.channel === 'http');
  if (canaries.length === 0) return [{ name, status: 'skipped', detail: 'this canary is not configured' }];
  if (!requested)
    return [
      { name, status: 'skipped', detail: 'pass --probe-canary to see that it refuses a call with no credential' },
    ];
  return Promise.all(
    canaries.map(async (canary) => ({
      name,
      alias: canary.target_alias,
      ...judgeRefusal(await callAnonymously(canary, { config, signal })),
    })),
  );
}
