import {
  byCheck,
  CAUSES,
  CHECKS,
  type CheckName,
  isConfigured,
  isCredentialed,
  targetsOf,
} from '../checks/registry.ts';
import { toResult, worstOf } from '../checks/results.ts';
import type { Config } from '../config/load.ts';
import type { Incident } from '../model/events.ts';
import { findReading, type RecordState, resultKey, type Target } from '../model/record.ts';
import type { Result } from '../model/result.ts';
import { isFailing, type Proof, rank, type SeverityClass } from '../model/states.ts';
import { changesSince, reviewCause, reviewNeeded, usesCredentialedLane } from './conditions.ts';
import { proofOf } from './proof.ts';

/** A check or, with an alias, one of its targets. */
export interface Control {
  check: CheckName;
  alias?: string;
  /** Absent while the control is not in use. */
  proof?: Proof;
  /** That of the result, which may be a pass while an incident keeps the control failing. */
  state: string;
  severity: SeverityClass;
  /** Absent while the state is `unknown`. */
  result?: Result;
  /** The oldest that is open. */
  incident?: Incident;
  /** A pass of the credentialed lane that is too old, or from before a change. */
  outdated: boolean;
  /** When it began to fail or, while it does not, when its state began. */
  sinceMs?: number;
  lastRunMs?: number;
  lastSuccessMs?: number;
  durationSeconds?: number;
  failedRuns: number;
  failingAwakeSeconds: number;
}

export interface Viewpoint {
  nowMs: number;
  /** In `serve`: whether the check has run since the start and since the last sleep. */
  hasRun?(check: CheckName): boolean;
  /** In `serve`: awake seconds that have passed since the record last counted. */
  uncountedSeconds?: number;
}

export interface Controls {
  /** For a check with targets, the worst of those. */
  checks: Record<CheckName, Control>;
  /** One for each check or, where it has targets, for each of those. */
  controls: Control[];
}

export function checkOfIncident({ kind, cause }: Incident): CheckName | undefined {
  return CHECKS.find((check) => CAUSES[check][cause]?.incident === kind);
}

/** Whatever follows from the config is worked out here and never stored, so a typo erases nothing. */
export function assessControls(config: Config, record: RecordState, viewpoint: Viewpoint): Controls {
  const { nowMs, hasRun = () => true, uncountedSeconds = 0 } = viewpoint;
  const laneInUse = usesCredentialedLane(config, record);

  function failingSeconds(key: string): number {
    const from = record.time.failing_from[key];
    return from === undefined ? 0 : record.time.seconds + uncountedSeconds - from;
  }

  function assess(check: CheckName, target?: Target): Control {
    const alias = target?.target_alias;
    const reading = findReading(record, check, target);
    const stored = reading?.result;
    const changed = changesSince(reading?.conditions, check, config, record, nowMs).length > 0;
    const derived = (cause: string) => toResult(check, { cause, evidence: { target_alias: alias } }, nowMs, 0);
    const review = target && stored?.severity_class !== 'security' && reviewNeeded(target, config, record);
    const configured = isConfigured(check, config);

    let result = stored;
    if (!configured) result = derived('not_configured');
    else if (review) result = derived(reviewCause(review));
    else if (isCredentialed(check)) result = reading ? stored : derived('other_lane');
    // A failure stands until it is disproved, so that its alert does not end with each sleep.
    else if (stored && !isFailing(stored.severity_class) && (changed || !hasRun(check))) result = undefined;

    const aliases = targetsOf(check, config).map(({ target_alias }) => target_alias);
    // An incident outlives its canary's place in the config, and then stands for all of that check's.
    const isOwn = ({ target_alias = '' }: Incident) => target_alias === alias || !aliases.includes(target_alias);
    const incident = record.incidents.open.find((open) => checkOfIncident(open) === check && isOwn(open));
    const measured = result ? proofOf(result) : 'unproved';
    const outdated = measured === 'proved' && changed;
    const inUse = configured && (laneInUse || !isCredentialed(check) || reading !== undefined);
    const proof = incident ? 'failing' : inUse ? (outdated ? 'unproved' : measured) : undefined;
    return {
      check,
      alias,
      proof,
      state: result?.outcome ?? 'unknown',
      severity: incident ? 'security' : (result?.severity_class ?? 'informational'),
      result,
      incident,
      outdated,
      sinceMs: incident ? Date.parse(incident.time) : result && result === stored ? reading?.since_ms : undefined,
      lastRunMs: reading?.last_run_ms,
      lastSuccessMs: reading?.last_success_ms,
      durationSeconds: reading?.duration_seconds,
      failedRuns: reading?.failed_runs ?? 0,
      failingAwakeSeconds: proof === 'failing' ? failingSeconds(resultKey(check, alias)) : 0,
    };
  }

  const controls = CHECKS.flatMap((check) => {
    const targets = targetsOf(check, config);
    return targets.length > 0 ? targets.map((target) => assess(check, target)) : assess(check);
  });
  const checks = byCheck((check): Control => {
    const own = controls.filter((control) => control.check === check);
    const worst = worstOf(own, ({ proof, severity }) => 2 * rank(severity) + Number(proof !== 'proved')) as Control;
    // The check is proved only as lately as its least recently proved target.
    const oldest = Math.min(...own.map(({ lastSuccessMs }) => lastSuccessMs ?? 0));
    const failingAwakeSeconds = worst.proof === 'failing' ? failingSeconds(check) : 0;
    return { ...worst, lastSuccessMs: oldest || undefined, failingAwakeSeconds };
  });
  return { checks, controls };
}
