import { CHECKS, type CheckName, isConfigured } from '../../checks/registry.ts';
import type { Config } from '../../config/load.ts';
import type { HistoryEvent, ReviewEvent } from '../../model/events.ts';
import type { Incident } from '../../model/incident.ts';
import type { RecordState } from '../../model/record.ts';
import type { Report } from '../../model/report.ts';
import { DAY_MS } from '../../model/time.ts';
import type { History } from '../../record/history.ts';
import { type Span, spansOf } from '../coverage/spans.ts';

/** All that goes into the file. Of the config it holds only aliases, so no address or path can reach a reviewer. */
export interface Evidence {
  sinceMs: number;
  nowMs: number;
  /** Set if the record starts after the period does: when, and whether `keep_days` is the cause. */
  late?: { startMs: number; keepDays?: number };
  /** The part of the period that the record covers. */
  spans: Span[];
  unconfigured: CheckName[];
  canaries: { channel: string; alias: string }[];
  incidents: Incident[];
  reviews: ReviewEvent[];
  /** The credentialed ones. */
  runs: Report[];
  firstHead?: HistoryEvent;
  record: RecordState;
}

export function gatherEvidence(
  config: Config,
  record: RecordState,
  history: History,
  sinceMs: number,
  nowMs: number,
): Evidence {
  const keepDays = config.history.keep_days;
  const firstSegmentMs = history.timelineStart() ?? nowMs;
  const createdMs = Math.min(record.identity.created_ms, firstSegmentMs);
  const keptFromMs = Math.min(nowMs - keepDays * DAY_MS, firstSegmentMs);
  const startMs = Math.round(Math.max(sinceMs, createdMs, keptFromMs));
  return {
    sinceMs,
    nowMs,
    late: startMs > sinceMs ? { startMs, keepDays: keptFromMs > createdMs ? keepDays : undefined } : undefined,
    spans: spansOf(history.timeline(startMs), startMs, nowMs),
    unconfigured: CHECKS.filter((check) => !isConfigured(check, config)),
    canaries: config.canaries.map(({ channel, target_alias: alias }) => ({ channel, alias })),
    incidents: history.incidents({ sinceMs }),
    reviews: history.reviews({ sinceMs }),
    runs: [...history.runs({ sinceMs, lane: 'credentialed' })],
    firstHead: history.head('first', { sinceMs }),
    record,
  };
}
