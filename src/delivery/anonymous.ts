import * as z from 'zod';
import type { Config, HttpCanary } from '../config/load.ts';
import { parseJson } from '../gateway/reply.ts';
import { post } from './http.ts';
import type { Failure } from './outcome.ts';

const body = z.object({ check: z.string(), result: z.string() });

/** It is `unattested` if the canary could not be reached, or something else answered. */
export type AnonymousCall =
  { outcome: 'refused' | 'admitted' | 'unattested'; status: number } | { outcome: 'unattested'; failure: Failure };

/** The one call that does not go through the gateway, which would add the key. A canary must refuse it. */
export async function callAnonymously(
  canary: HttpCanary,
  { network }: Config,
  signal: AbortSignal,
  runId?: string,
): Promise<AnonymousCall> {
  const answer = await post({
    peer: 'the canary',
    url: new URL(canary.url),
    headers: { 'X-Agent-Gateway-Probe': 'anonymous', ...(runId && { 'X-Agent-Gateway-Run': runId }) },
    body: '',
    network,
    timeoutMs: canary.timeout_seconds * 1000,
    signal,
  });
  if (answer.kind !== 'reply') return { outcome: 'unattested', failure: answer };
  const { status } = answer;
  const reply = body.safeParse(parseJson(answer.body.toString())).data;
  if (reply?.check !== canary.expected_check) return { outcome: 'unattested', status };
  if (status < 300 && reply.result === 'ok') return { outcome: 'admitted', status };
  return { outcome: status === 401 ? 'refused' : 'unattested', status };
}
