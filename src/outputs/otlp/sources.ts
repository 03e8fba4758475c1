import { holds } from '../../assess/alerts.ts';
import { type Destination, metricIntervalMs } from '../../config/otlp-destinations.ts';
import type { Route } from '../../delivery/courier.ts';
import { Outbox } from '../../delivery/outbox.ts';
import { EVENT_TYPES, type EventType, type HistoryEvent } from '../../model/events.ts';
import type { MetricName } from '../../model/metrics.ts';
import { alertKey } from '../../model/notices.ts';
import type { Report } from '../../model/result.ts';
import { DAY_MS, HOUR_MS } from '../../model/time.ts';
import type { ServeLock } from '../../record/folder.ts';
import type { Row } from '../../record/rows.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { samplesOf } from '../samples.ts';
import type { Point } from './metrics.ts';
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
    batchSize: (mayBeInVain) => (mayBeInVain ? 1 : BATCH),
    waiting(mayBeInVain) {
      if (!lock.keep()) return undefined;
      const rows = outbox.waiting(mayBeInVain ? BATCH : MAX_READ).filter(({ body }) => !mayStillFinish(body));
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

/** We are called each second, and not on the dot. */
const SLACK_MS = 500;

/** Pushed data has no stale markers, so Prometheus would show these for 5 minutes after they have ended. */
const LAST_POINTS: Partial<Record<MetricName, number>> = {
  alert_active_seconds: -1,
  check_cause: 0,
  check_proof: 0,
  canary_state: 0,
  canary_cause: 0,
  canary_failing_awake_seconds: 0,
  canary_failed_runs: 0,
  exporter_notifier_failing: 0,
  exporter_otlp_failing: 0,
};

function statesIn({ controls, alerts }: Snapshot): string {
  const states = controls.map(({ state, proof, result }) => [state, proof, result?.cause]);
  return JSON.stringify([states, alerts.filter(holds).map(alertKey)]);
}

/** Metrics go at each interval, and at once when a state changes, since the lid may close before the next. */
export function metricSource(
  { queue }: Destination,
  { store, system }: Runtime,
  snapshot: () => Snapshot,
): Source<{ id: string }> {
  /** `shown` has the last point of each series that the collector may have, and that has not had it yet. */
  let arrived = { states: '', nextMs: 0, shown: new Map<string, Point>() };
  let underWay = arrived;
  const isDue = () => system.uptime() * 1000 >= arrived.nextMs;
  return {
    outbox: new Outbox(store, queue, []),
    batchSize: () => 1,
    isDue,
    waiting: () => (isDue() || statesIn(snapshot()) !== arrived.states ? [{ id: 'metrics' }] : []),
    contentOf() {
      const now = snapshot();
      const points = samplesOf(now).flatMap(([name, samples]) => samples.map((sample): Point => [name, ...sample]));
      const shown = new Map<string, Point>();
      for (const [name, labels] of points) {
        const value = LAST_POINTS[name];
        if (value !== undefined) shown.set(JSON.stringify([name, labels]), [name, labels, value]);
      }
      const ended = [...arrived.shown].filter(([key]) => !shown.has(key)).map(([, point]) => point);
      const nextMs = system.uptime() * 1000 + metricIntervalMs(now.config.unattended.interval_seconds) - SLACK_MS;
      underWay = { states: statesIn(now), nextMs, shown };
      return { metrics: { points: [...points, ...ended], nowMs: now.nowMs, record: now.record } };
    },
    done() {
      // An export that took longer than the interval must not be followed by the next without a rest.
      arrived = { ...underWay, nextMs: Math.max(underWay.nextMs, system.uptime() * 1000 + SLACK_MS) };
    },
  };
}
