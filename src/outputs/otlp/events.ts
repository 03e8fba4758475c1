import { hash } from 'node:crypto';
import {
  type Attributes,
  INVALID_SPAN_CONTEXT,
  ROOT_CONTEXT,
  type SpanContext,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { logs, type resources, tracing } from '@opentelemetry/sdk-node';
import manifest from '../../../package.json' with { type: 'json' };
import { describeEvent, type HistoryEvent } from '../../model/events.ts';
import { causeOfRun, fieldsOf, type Report, type Result } from '../../model/result.ts';
import { isFailing } from '../../model/states.ts';

export const SCOPE = { name: manifest.name, version: manifest.version };

/** Drops what is absent, and puts the rest in our namespace. */
export function prefixed<Value>(fields: Record<string, Value | null | undefined>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) =>
      value === undefined || value === null ? [] : [[`agent_gateway.${key}`, value]],
    ),
  );
}

function resultAttributes(result: Result): Attributes {
  const { http_status } = result;
  return { ...prefixed(fieldsOf(result)), ...(http_status && { 'http.response.status_code': http_status }) };
}

/** Of a result's span, or of the root. Ids come from content, so an event can cite a span, and a resent span is the same. */
function spanContextOf(traceId: string, result?: Result): SpanContext {
  const spanId = hash('sha256', JSON.stringify([traceId, result?.check, result?.target_alias])).slice(0, 16);
  return { traceId, spanId, traceFlags: TraceFlags.SAMPLED };
}

interface SpanData {
  name: string;
  /** Absent for the root. */
  result?: Result;
  startMs: number;
  endMs: number;
  attributes: Attributes;
  errorType?: string;
}

function spanDataOf(result: Result): SpanData {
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

function spanDataIn(report: Report): SpanData[] {
  const { lane, severity_class, approval } = report;
  const beganMs = Date.parse(report.time);
  // A cycle's report repeats results of earlier cycles that still stand.
  const children = report.checks.map(spanDataOf).filter(({ startMs }) => lane === 'credentialed' || startMs >= beganMs);
  const startMs = children.length > 0 ? Math.min(...children.map((step) => step.startMs)) : beganMs;
  const endMs = Math.max(startMs, ...children.map((step) => step.endMs));
  const attributes = prefixed({ severity_class, approval });
  return [{ name: `${lane}_run`, startMs, endMs, attributes, errorType: causeOfRun(report) }, ...children];
}

/** Spans are made from the stored reports, so they keep their true times and hold nothing that those do not. */
export function traceSpansOf(reports: Report[], resource: resources.Resource): tracing.ReadableSpan[] {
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
    for (const { name, result, startMs, endMs, attributes, errorType } of spanDataIn(report)) {
      ids = spanContextOf(trace_id, result);
      const span = tracer.startSpan(name, { startTime: new Date(startMs) }, result ? inRoot : ROOT_CONTEXT);
      span.setAttributes({ ...prefixed({ run_id }), ...attributes, 'error.type': errorType });
      if (errorType) span.setStatus({ code: SpanStatusCode.ERROR, message: (result ?? report).reason });
      span.end(new Date(endMs));
    }
  }
  return spans;
}

const SEVERITY_NUMBERS = { info: 9, warn: 13, error: 17 };

export function logRecordsOf(events: HistoryEvent[], resource: resources.Resource): logs.ReadableLogRecord[] {
  const records: logs.ReadableLogRecord[] = [];
  const collect = {
    onEmit: (record: logs.SdkLogRecord) => records.push(record),
    async forceFlush() {},
    async shutdown() {},
  };
  const logger = new logs.LoggerProvider({ resource, processors: [collect] }).getLogger(SCOPE.name, SCOPE.version);
  for (const event of events) {
    const { level, message, fields } = describeEvent(event);
    const result = 'result' in event ? event.result : undefined;
    const report = 'report' in event ? event.report : undefined;
    const traceId = 'trace_id' in event ? event.trace_id : report?.trace_id;
    const { id, head_sequence, head_hash } = event;
    const [eventName, time] = [`agent_gateway.${event.type}`, new Date(event.time)];
    logger.emit({
      eventName,
      timestamp: time,
      observedTimestamp: time,
      severityText: level.toUpperCase(),
      severityNumber: SEVERITY_NUMBERS[level],
      body: message,
      // The name is an attribute as well, for backends that are older than the field.
      attributes: {
        'log.record.uid': id,
        'event.name': eventName,
        ...prefixed({ ...fields, results: report?.checks.map(resultAttributes), head_sequence, head_hash }),
        ...(result && resultAttributes(result)),
      },
      context: traceId ? trace.setSpanContext(ROOT_CONTEXT, spanContextOf(traceId, result)) : ROOT_CONTEXT,
    });
  }
  return records;
}
