import { core, metrics, type resources } from '@opentelemetry/sdk-node';
import { METRIC_PREFIX, METRICS, type MetricName } from '../../model/metrics.ts';
import type { RecordState } from '../../model/record.ts';
import type { Sample } from '../samples.ts';
import { SCOPE } from './events.ts';

/** Counters that the record keeps. The others start with the process. */
const LASTING: MetricName[] = ['app_launches_total', 'check_seconds_total', 'exporter_otlp_dropped_total'];

export type Point = [name: MetricName, ...sample: Sample];

class OnDemandReader extends metrics.MetricReader {
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

/**
 * The series of /metrics. Each export has a provider of its own, since one that lasts repeats a series that has ended.
 * The names are Prometheus's own and there is no unit, so its translation adds no suffix.
 */
export async function metricsOf(
  { points, nowMs, record }: { points: Point[]; nowMs: number; record: RecordState },
  resource: resources.Resource,
): Promise<metrics.ResourceMetrics> {
  const reader = new OnDemandReader();
  // A collector makes the scope's version a label, and an upgrade would then start every series anew.
  const meter = new metrics.MeterProvider({ resource, readers: [reader] }).getMeter(SCOPE.name);
  for (const name of new Set(points.map(([each]) => each))) {
    const { help: description } = METRICS[name];
    const create = name.endsWith('_total') ? 'createObservableCounter' : 'createObservableGauge';
    meter[create](METRIC_PREFIX + name, { description }).addCallback((result) => {
      for (const [each, labels, value] of points) if (each === name) result.observe(value, labels);
    });
  }
  const { resourceMetrics } = await reader.collect();
  // The SDK dates a sum from the making of its provider, which a backend would read as a reset at every export.
  for (const { descriptor, dataPoints } of resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics)) {
    const lasting = LASTING.some((name) => descriptor.name === METRIC_PREFIX + name);
    const startMs = Math.min(lasting ? record.identity.created_ms : Math.floor(performance.timeOrigin), nowMs);
    const times = { startTime: core.millisToHrTime(startMs), endTime: core.millisToHrTime(nowMs) };
    for (const point of dataPoints) Object.assign(point, times);
  }
  return resourceMetrics;
}
