import { type Attributes, INVALID_SPAN_CONTEXT, ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api';
import { type resources, tracing } from '@opentelemetry/sdk-node';
import type { Report } from '../../model/report.ts';
import type { Result } from '../../model/result.ts';
import { isFailing } from '../../model/states.ts';
import { causeOfRun, prefixed, resultAttributes, SCOPE, spanContextOf } from './attributes.ts';

interface Step {
  name: string;
  /** Absent for the root. */
  result?: Result;
  startMs: number;
  endMs: number;
  attributes: Attributes;
  errorType?: string;
}

function stepOf(result: Result): Step {
  const startMs = Date.parse(result.time);
  return {
    name: result.check,
    result,
    startMs,
    endMs: startMs + result.duration_seconds * 1000,
    attributes: resultAttributes(result),
    errorType: isFailing(result.severity_class) ? result.cause : undefined,
  };
}

function stepsOf(report: Report): Step[] {
  const { lane, severity_class, approval } = report;
  const beganMs = Date.parse(report.time);
  // A cycle's report repeats results of earlier cycles that still stand.
  const children = report.checks.map(stepOf).filter(({ startMs }) => lane === 'credentialed' || startMs >= beganMs);
  const startMs = children.length > 0 ? Math.min(...children.map((step) => step.startMs)) : beganMs;
  const endMs = Math.max(startMs, ...children.map((step) => step.endMs));
  const attributes = prefixed({ severity_class, approval });
  return [{ name: `${lane}_run`, startMs, endMs, attributes, errorType: causeOfRun(report) }, ...children];
}

/** Spans are made from the stored reports, so they keep their true times and hold nothing that those do not. */
export function spansOf(reports: Report[], resource: resources.Resource): tracing.ReadableSpan[] {
  const spans: tracing.ReadableSpan[] = [];
  let ids = INVALID_SPAN_CONTEXT;
  const tracer = new tracing.BasicTracerProvider({
    resource,
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
    // Evidence is sent whole, whatever the variables for sampling and limits say.
    sampler: new tracing.AlwaysOnSampler(),
    spanLimits: { attributeCountLimit: Infinity, attributeValueLengthLimit: Infinity },
    spanProcessors: [{ onStart() {}, onEnd: (span) => spans.push(span), async forceFlush() {}, async shutdown() {} }],
  }).getTracer(SCOPE.name, SCOPE.version);
  for (const report of reports) {
    const { trace_id, run_id } = report;
    if (!trace_id) continue;
    const inRoot = trace.setSpanContext(ROOT_CONTEXT, spanContextOf(trace_id));
    for (const { name, result, startMs, endMs, attributes, errorType } of stepsOf(report)) {
      ids = spanContextOf(trace_id, result);
      const span = tracer.startSpan(name, { startTime: new Date(startMs) }, result ? inRoot : ROOT_CONTEXT);
      span.setAttributes({ ...prefixed({ run_id }), ...attributes, 'error.type': errorType });
      if (errorType) span.setStatus({ code: SpanStatusCode.ERROR, message: (result ?? report).reason });
      span.end(new Date(endMs));
    }
  }
  return spans;
}
