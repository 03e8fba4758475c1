import type { Destination } from '../../config/otlp-destinations.ts';
import type { Route } from '../../delivery/courier.ts';
import { Outbox } from '../../delivery/outbox.ts';
import { EVENT_TYPES, type EventType, type HistoryEvent } from '../../model/events.ts';
import type { Report } from '../../model/report.ts';
import { DAY_MS, HOUR_MS } from '../../model/time.ts';
import type { Row } from '../../record/rows.ts';
import type { ServeLock } from '../../record/serve-lock.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Content } from './sdk.ts';

/** With 20 canaries, this many runs stay under the megabyte that proxies commonly allow. */
const BATCH = 25;
const MAX_READ = 1000;
/** The time that a run has to finish after it opened an incident, after a wake, and at all. */
const FINISH_MS = { incident: 30_000, wake: 600_000, run: HOUR_MS };

/** What one signal has to send. */
export interface Source<Item> extends Pick<Route<Item>, 'outbox' | 'batchSize' | 'waiting' | 'done'> {
  contentOf(items: Item[]): Content;
  /** Whether there is something to send, although the record has not changed. */
  isDue?(): boolean;
}

/** The record's events, as log records or as the spans of their runs. One process sends them: that which has the `lock`. */
export function eventSource(
  { signal, queue }: Destination,
  { store, clock }: Runtime,
  lock: ServeLock,
): Source<Row<EventType>> {
  const kinds = signal === 'traces' ? (['credentialed_run', 'incident_opened'] as const) : EVENT_TYPES;
  const outbox = new Outbox(store, queue, kinds, clock.read().nowMs - DAY_MS);

  /** The run whose spans an event brings: a credentialed one, or an unattended one that opened an incident. */
  function runOf(event: HistoryEvent): Report | undefined {
    if (event.type === 'credentialed_run') return event.report;
    const report =
      signal === 'traces' && 'run_id' in event && event.run_id ? store.history.run(event.run_id) : undefined;
    return report?.lane === 'unattended' ? report : undefined;
  }

  /** Only its age tells a run that was killed from one that waits for an approval, or slept. */
  function mayStillFinish(event: HistoryEvent): boolean {
    if (!runOf(event)?.unfinished) return false;
    const { nowMs, sleeps, fullyAwake, lastWakeMs } = clock.read();
    const ageMs = Math.abs(nowMs - Date.parse(event.time));
    if (event.type !== 'credentialed_run') return ageMs < FINISH_MS.incident;
    return ageMs < FINISH_MS.run || (sleeps > 0 && (!fullyAwake || nowMs - lastWakeMs < FINISH_MS.wake));
  }

  return {
    outbox,
    batchSize: () => BATCH,
    waiting() {
      if (!lock.keep()) return undefined;
      const rows = outbox.waiting(MAX_READ).filter(({ body }) => !mayStillFinish(body));
      const untraced = rows.filter(({ body }) => signal === 'traces' && !runOf(body)?.trace_id);
      if (untraced.length > 0) outbox.done(untraced);
      return rows.filter((row) => !untraced.includes(row));
    },
    contentOf(rows) {
      const events = rows.map(({ body }) => body);
      const runs = new Map(events.flatMap((event) => runOf(event) ?? []).map((report) => [report.run_id, report]));
      return { events, reports: [...runs.values()] };
    },
    done: (rows, dropped) => outbox.done(rows, { dropped }),
  };
}
