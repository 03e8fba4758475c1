import type { Assessment } from '../assess/assess.ts';
import { byCheck, isCanary } from '../checks/registry.ts';
import { isoTime } from '../model/time.ts';
import type { RecordStore } from '../record/store.ts';
import { waitingNotices } from './notify/decide.ts';

const timeOf = (ms: number | undefined) => (ms === undefined ? undefined : isoTime(ms));

/** The assessment as JSON, with a report's names where it has them. */
export function statusJson(now: Assessment, store: RecordStore): object {
  return {
    time: isoTime(now.nowMs),
    ...byCheck((check) => now.checks[check].state),
    ...now.summary,
    next_step: now.next?.text,
    fresh: now.fresh,
    credentialed_run_due: now.due,
    incidents: now.incidents,
    notifiers: now.notifiers.map(({ name, failing = false, reason }) => {
      return { name, failing, reason: failing ? reason : undefined, waiting: waitingNotices(store, name).length };
    }),
    checks: now.rows.map(
      ({ check, alias, proof, state, severity, result, incident, outdated, sinceMs, lastSuccessMs }) => ({
        check: isCanary(check) ? `${check}_canary` : check,
        outcome: state,
        target_alias: alias,
        ...result,
        severity_class: severity,
        proof,
        incident: incident?.id,
        outdated: outdated || undefined,
        since: timeOf(sinceMs),
        last_success: timeOf(lastSuccessMs),
      }),
    ),
  };
}
