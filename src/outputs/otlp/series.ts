import { holds } from '../../assess/alerts.ts';
import { type Destination, metricIntervalMs } from '../../config/otlp-destinations.ts';
import { Outbox } from '../../delivery/outbox.ts';
import type { MetricName } from '../../model/metrics.ts';
import { alertKey } from '../../model/notices.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { samplesOf } from '../samples.ts';
import type { Source } from './events.ts';
import type { Point } from './metrics.ts';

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

function statesIn({ rows, alerts }: Snapshot): string {
  const states = rows.map(({ state, proof, result }) => [state, proof, result?.cause]);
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
