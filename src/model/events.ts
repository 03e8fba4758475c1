import type { Incident } from './incident.ts';
import type { Report } from './report.ts';
import type { Result } from './result.ts';

export type EventDetails =
  | { type: 'state_changed'; run_id: string; trace_id?: string; result: Result; previous_state?: string }
  | { type: 'credentialed_run'; report: Report }
  | { type: 'incident_opened'; run_id?: string; trace_id?: string; incident: Incident }
  | { type: 'accepted'; user?: string; reason?: string; incidents: Incident[]; targets: string[]; baseline: boolean }
  /** `parts` names what may be missing. */
  | { type: 'record_damaged'; parts: string[] }
  | { type: 'record_restored' }
  | { type: 'record_migrated' };

/** Something that happened, for logs and reviews. Its id is the same however often it is stored or sent. */
export type HistoryEvent = EventDetails & { id: string; time: string; head_sequence?: number; head_hash?: string };

/** An acceptance, or something that befell the record itself. */
export const REVIEW_EVENTS = ['accepted', 'record_damaged', 'record_restored', 'record_migrated'] as const;
export type ReviewEvent = Extract<HistoryEvent, { type: (typeof REVIEW_EVENTS)[number] }>;

export const EVENT_TYPES = ['state_changed', 'credentialed_run', 'incident_opened', ...REVIEW_EVENTS] as const;
export type EventType = (typeof EVENT_TYPES)[number];
