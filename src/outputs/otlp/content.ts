import type { HistoryEvent } from '../../model/events.ts';
import type { Report } from '../../model/report.ts';
import type { Snapshot } from '../../runner/resident.ts';

/** What one request carries. With nothing in it, it is a valid export that tests the way. */
export interface Content {
  snapshot?: Snapshot;
  events?: HistoryEvent[];
  reports?: Report[];
}

/**
 * How a request ended. A `reason` is in our own words, and holds nothing from the collector but its status.
 * `itemsInDoubt` is there if the content might be at fault after all, and says how much would then be lost.
 */
export type Outcome =
  | { kind: 'accepted' }
  /** The content is at fault, in whole or in part, and must not be sent again. */
  | { kind: 'rejected'; reason: string; dropped: number }
  /** The set-up is at fault: the address, the protocol or the token. */
  | { kind: 'refused'; reason: string; fix?: string; itemsInDoubt?: number }
  | { kind: 'busy'; reason: string; retryAfterMs: number; itemsInDoubt?: number }
  /** No collector answered, as on a laptop that is offline or behind a hotel's sign-in page. */
  | { kind: 'unreachable'; reason: string; fix?: string };

export type Failure = Exclude<Outcome, { kind: 'accepted' }>;
