import type { HttpCanary } from '../../config/load.ts';
import { sendCanary } from '../canary/gather.ts';
import type { RunInput, Tools, Verdict } from '../check.ts';
import { callAnonymously } from './anonymous.ts';
import type { HttpCause } from './causes.ts';

/** A receipt proves the key only if the canary would not have given one without it. */
export async function checkHttpCanary(tools: Tools, run: RunInput, canary: HttpCanary): Promise<Verdict<HttpCause>> {
  const verdict = await sendCanary(tools, run, canary);
  if (verdict.cause !== 'receipt') return verdict;
  const { outcome } = await callAnonymously(canary, tools, run.id);
  if (outcome === 'admitted')
    return { ...verdict, cause: 'open_to_anyone', evidence: { ...verdict.evidence, request_id: null } };
  return { ...verdict, evidence: { ...verdict.evidence, refusal_attested: outcome === 'refused' } };
}
