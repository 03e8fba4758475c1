import { Counter, Gauge, Registry } from 'prom-client';
import { METRIC_PREFIX, METRICS } from '../../model/metrics.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { samplesOf } from '../samples.ts';

export const METRICS_CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** A new registry each time, because a prom-client gauge without labels cannot be absent once it exists. */
export function renderMetrics(snapshot: Snapshot): Promise<string> {
  const registry = new Registry();
  for (const [name, samples] of samplesOf(snapshot)) {
    const { help, labels } = METRICS[name];
    const options = { name: METRIC_PREFIX + name, help, labelNames: labels, registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter<string>(options) : new Gauge<string>(options);
    for (const [values, value] of samples) metric.inc(values, value);
  }
  return registry.metrics();
}
