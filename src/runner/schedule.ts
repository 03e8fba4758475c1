import { isPastGrace } from '../assess/alerts.ts';
import { callsForFullRun, dueReasons, reviewNeeded } from '../assess/conditions.ts';
import type { Action } from '../checks/check.ts';
import { actionsOf, CAUSES, type CheckName } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import { findReading, hasOpenBypass, type Latest, type Reading, type RecordState } from '../model/record.ts';
import { wasNotApproved } from '../model/result.ts';
import { isUnlocked } from '../model/states.ts';
import type { HostTime } from '../platform/clock.ts';
import type { RunOptions } from './run.ts';

/** However often something changes, full runs within one unlock are this far apart, unless the schedule itself is tighter. */
const LEAST_GAP_SECONDS = 3600;
const LONGEST_FIRST_RETRY_SECONDS = 120;

/** Whether a person may be asked again before the next unlock, once a run's actions have had their turn. */
export function afterActions(
  before: Latest['schedule'],
  actions: Action[],
  vault: string | undefined,
  scheduled: boolean,
) {
  if (!isUnlocked(vault)) return { waits_for_unlock: before.waits_for_unlock && !scheduled };
  const leftDue = ({ check, result: { cause, outcome } }: Action) =>
    CAUSES[check as CheckName][cause]?.notRun && cause !== 'not_due' && outcome !== 'review-required';
  // A scheduled run that left the lane due with the vault unlocked would only be repeated.
  return {
    waits_for_unlock: actions.some((action) => wasNotApproved(action.result) || (scheduled && leftDue(action))),
  };
}

const isUnavailable = (reading?: Reading) => reading?.result?.severity_class === 'availability';

/** Whether an unavailable target has waited out its backoff, which doubles with each failure, or is about to alert. */
function isTimeToRetry(config: Config, record: RecordState, nowMs: number): boolean {
  const first = Math.min(4 * config.unattended.interval_seconds, LONGEST_FIRST_RETRY_SECONDS);
  return actionsOf(config).some(({ check, target }) => {
    const reading = findReading(record, check, target);
    if (!isUnavailable(reading) || (target && reviewNeeded(target, config, record))) return false;
    const isAboutToAlert = record.time.alerts.some(
      (count) =>
        count.labels.check === check &&
        count.labels.canary === target?.target_alias &&
        !isPastGrace(count, config) &&
        isPastGrace({ ...count, seconds: count.seconds + first / 2 }, config),
    );
    const backoff = isAboutToAlert ? first / 2 : first * 2 ** ((reading?.failed_runs ?? 1) - 1);
    return Math.abs(nowMs - (reading?.last_run_ms ?? 0)) >= backoff * 1000;
  });
}

/** Decides when the resident exporter may run the credentialed lane by itself. */
export class Schedule {
  #unlockedSince?: HostTime;
  #lastRunMs = Number.NEGATIVE_INFINITY;

  /** Call after each cycle. Returns the run to start, if any. */
  next(config: Config, record: RecordState, vault: string, time: HostTime): Pick<RunOptions, 'only'> | undefined {
    if (!isUnlocked(vault) || time.dark) {
      this.#unlockedSince = undefined;
      this.#lastRunMs = Number.NEGATIVE_INFINITY;
      return undefined;
    }
    if (this.#unlockedSince?.sleeps !== time.sleeps) this.#unlockedSince = time;
    const every = config.credentialed.every_seconds;
    // The network and any VPN need a moment after a wake.
    const settleSeconds = Math.min(2 * config.unattended.interval_seconds, 60);
    const settled = time.awakeSeconds - this.#unlockedSince.awakeSeconds >= settleSeconds;
    if (!every || !settled || record.schedule.waits_for_unlock || hasOpenBypass(record)) return undefined;

    const due = callsForFullRun(dueReasons(config, record, time.nowMs));
    if (due && Math.abs(time.nowMs - this.#lastRunMs) >= Math.min(every, LEAST_GAP_SECONDS) * 1000) {
      this.#lastRunMs = time.nowMs;
      return {};
    }
    if (!isTimeToRetry(config, record, time.nowMs)) return undefined;
    return { only: (check, target) => isUnavailable(findReading(record, check, target)) };
  }
}
