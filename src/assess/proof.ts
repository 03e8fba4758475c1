import { isCredentialed } from '../checks/registry.ts';
import type { ControlState } from '../model/record.ts';
import { checkOf, isCanaryResult, type Report, type Result, stateIn } from '../model/result.ts';
import { EXIT_CODES, isFailing, type Proof } from '../model/states.ts';

/** What a result showed when it was measured. Only what is named here is proof, so a state that is added later is none. */
export function proofOf({ outcome, severity_class }: Pick<Result, 'outcome' | 'severity_class'>): Proof {
  if (isFailing(severity_class)) return 'failing';
  // A lock that refuses actions is the vault at work.
  return outcome === 'locked' || (severity_class === 'none' && outcome !== 'skipped') ? 'proved' : 'unproved';
}

export function stateOf(result: Result): ControlState {
  return { state: result.outcome, proof: proofOf(result), severity: result.severity_class };
}

/** A canary that succeeded in a run which found the vault bypassed is the evidence of that, and no pass. */
export function stateInRun(report: Report, result: Result): ControlState {
  const gotThrough = report.vault === 'bypassed' && isCanaryResult(result) && proofOf(result) === 'proved';
  return gotThrough ? { state: 'ran while locked', proof: 'failing', severity: 'security' } : stateOf(result);
}

/** Whether a run was there to prove this result's control. A lock hides the upstream servers, so those never count. */
function isOwed(result: Result): boolean {
  const check = checkOf(result);
  return (isCredentialed(check) || check === 'audit_event') && !['not_configured', 'not_due'].includes(result.cause);
}

export interface RunOutcome {
  proof: Proof;
  exitCode: number;
}

export function outcomeOf(report: Report): RunOutcome {
  if (isFailing(report.severity_class)) return { proof: 'failing', exitCode: EXIT_CODES[report.severity_class] };
  const rowsUnseen = stateIn(report, 'audit_event') === 'unknown';
  const fellShort = rowsUnseen || report.checks.some((result) => isOwed(result) && proofOf(result) !== 'proved');
  if (report.unfinished || (report.lane === 'credentialed' && fellShort))
    return { proof: 'unproved', exitCode: EXIT_CODES.unproven };
  // As when other agents keep a lock from being tested. That is no fault, and running again need not mend it.
  return { proof: Object.values(report).includes('unknown') ? 'unproved' : 'proved', exitCode: 0 };
}
