import type { Finding } from '../audit/pass.ts';
import type { SecondOpinion } from '../audit/second-opinion.ts';
import type { Verdict } from '../model/verdict.ts';

/** A second opinion can only make the verdict worse. `verified` always rests on our own reading of the journal. */
export function judgeAudit(finding: Finding | 'witness_damaged', opinion?: SecondOpinion): Verdict<'audit'> {
  const witness = finding === 'witness_damaged' ? undefined : finding.witness;
  const evidence = { head_sequence: witness?.head_sequence, second_opinion: opinion };
  if (finding !== 'witness_damaged' && finding.kind === 'broken') {
    return { cause: finding.fault, evidence: { ...evidence, first_bad_sequence: finding.sequence } };
  }
  if (opinion === 'failed') return { cause: 'command_failed', evidence };
  if (finding === 'witness_damaged') return { cause: finding, evidence };
  if (finding.kind === 'unverifiable') return { cause: finding.why, evidence };
  if (opinion === 'cannot_run' || opinion === 'timeout') return { cause: `command_${opinion}`, evidence };
  return { cause: 'intact', evidence };
}
