import { CHECKS, type CheckName, isConfigured, targetsOf } from '../../checks/registry.ts';
import type { Config } from '../../config/load.ts';
import { instanceOf } from '../../config/otlp.ts';
import type { Incident, ReviewEvent } from '../../model/events.ts';
import type { RecordState } from '../../model/record.ts';
import type { Report } from '../../model/result.ts';
import { DAY_MS } from '../../model/time.ts';
import type { History, Period } from '../../record/history.ts';
import type { RecordStore } from '../../record/store.ts';
import { type Coverage, coverageOf } from '../coverage.ts';
import { isSimulated } from '../status.ts';

/** All that goes into the file. Of the config it holds only names, so no address or path can reach a reviewer. */
export interface PeriodFacts extends Coverage {
  laptop: string;
  simulated: boolean;
  sinceMs: number;
  untilMs: number;
  /** The period is over, so the file says nothing of the present. */
  closed: boolean;
  nowMs: number;
  /** Set if the record starts after the period does: when, and whether `keep_days` is the cause. */
  late?: { startMs: number; keepDays?: number };
  /** The checks that are configured now, each with its targets' aliases. */
  configured: Map<CheckName, string[]>;
  incidents: Incident[];
  reviews: ReviewEvent[];
  /** The credentialed ones. */
  runs: Report[];
  record: RecordState;
  history: History;
}

export function gatherEvidence(config: Config, store: RecordStore, period: Period, nowMs: number): PeriodFacts {
  const [record, { history }] = [store.read(), store];
  const { sinceMs = 0, untilMs = nowMs } = period;
  const keepDays = config.history.keep_days;
  const firstSegmentMs = history.timelineStart() ?? nowMs;
  const createdMs = Math.min(record.identity.created_ms, firstSegmentMs);
  const keptFromMs = Math.min(nowMs - keepDays * DAY_MS, firstSegmentMs);
  const startMs = Math.round(Math.max(sinceMs, createdMs, keptFromMs));
  const aliasesOf = (check: CheckName) => targetsOf(check, config).map(({ target_alias }) => target_alias);
  return {
    laptop: instanceOf(config, record),
    simulated: isSimulated(config),
    sinceMs,
    untilMs,
    closed: period.untilMs !== undefined,
    nowMs,
    late: startMs > sinceMs ? { startMs, keepDays: keptFromMs > createdMs ? keepDays : undefined } : undefined,
    ...coverageOf(history, startMs, untilMs),
    configured: new Map(
      CHECKS.filter((check) => isConfigured(check, config)).map((check) => [check, aliasesOf(check)]),
    ),
    runs: [...history.runs({ ...period, lane: 'credentialed' })],
    // After the rest, since damage that those reads meet is an incident too.
    incidents: history.incidents(period),
    reviews: history.reviews(period),
    record,
    history,
  };
}
