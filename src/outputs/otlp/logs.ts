import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { logs, type resources } from '@opentelemetry/sdk-node';
import type { HistoryEvent } from '../../model/events.ts';
import { type Result, receiptOf } from '../../model/result.ts';
import { isFailing, type SeverityClass } from '../../model/states.ts';
import { causeOfRun, prefixed, resultAttributes, SCOPE, spanContextOf } from './spans.ts';

const SEVERITY_NUMBERS = { INFO: 9, WARN: 13, ERROR: 17 };

interface Entry {
  level: keyof typeof SEVERITY_NUMBERS;
  body: string;
  attributes?: logs.ReadableLogRecord['attributes'];
  traceId?: string;
  /** Whose span it belongs to, if not the root's. */
  result?: Result;
}

function levelOf(severity: SeverityClass): Entry['level'] {
  if (severity === 'security') return 'ERROR';
  return isFailing(severity) ? 'WARN' : 'INFO';
}

/** Each field is named, so that the user name in an acceptance, or a field that an event gains, is not sent. */
function entryOf(event: HistoryEvent): Entry {
  switch (event.type) {
    case 'state_changed': {
      const { result, run_id, previous_state, trace_id: traceId } = event;
      const attributes = { ...prefixed({ run_id, previous_state }), ...resultAttributes(result) };
      return { level: levelOf(result.severity_class), body: result.reason, attributes, traceId, result };
    }
    case 'credentialed_run': {
      const { run_id, severity_class, approval, checks, reason, trace_id: traceId } = event.report;
      const attributes = {
        ...prefixed({ run_id, severity_class, approval, cause: causeOfRun(event.report) }),
        ...prefixed({ receipts: checks.flatMap((result) => receiptOf(result) ?? []) }),
        ...prefixed({ results: checks.map(resultAttributes) }),
      };
      return { level: levelOf(severity_class), body: `credentialed run: ${reason}`, attributes, traceId };
    }
    case 'incident_opened': {
      const { id, kind, cause, target_alias, first_bad_sequence, run_id, reason } = event.incident;
      const fields = { run_id, incident_id: id, kind, cause, target_alias, first_bad_sequence };
      const attributes = prefixed({ ...fields, severity_class: 'security' });
      return { level: 'ERROR', body: `incident opened: ${reason}`, attributes, traceId: event.trace_id };
    }
    case 'accepted': {
      const { incidents, targets, baseline, reason } = event;
      const [incident_ids, kinds] = [incidents.map(({ id }) => id), incidents.map(({ kind }) => kind)];
      const attributes = prefixed({ incident_ids, kinds, targets, baseline, reason });
      return { level: 'INFO', body: 'a person accepted', attributes };
    }
    case 'record_damaged':
      return { level: 'ERROR', body: 'the record was damaged or gone', attributes: prefixed({ parts: event.parts }) };
    case 'record_restored':
      return { level: 'ERROR', body: 'the record was deleted or replaced, and has been restored from memory' };
    case 'record_migrated':
      return { level: 'INFO', body: 'took in the state files of an earlier release' };
  }
}

export function logRecordsOf(events: HistoryEvent[], resource: resources.Resource): logs.ReadableLogRecord[] {
  const records: logs.ReadableLogRecord[] = [];
  const collect = {
    onEmit: (record: logs.SdkLogRecord) => records.push(record),
    async forceFlush() {},
    async shutdown() {},
  };
  const logger = new logs.LoggerProvider({ resource, processors: [collect] }).getLogger(SCOPE.name, SCOPE.version);
  for (const event of events) {
    const { level, body, attributes, traceId, result } = entryOf(event);
    const { id, head_sequence, head_hash } = event;
    const [eventName, time] = [`agent_gateway.${event.type}`, new Date(event.time)];
    logger.emit({
      eventName,
      timestamp: time,
      observedTimestamp: time,
      severityText: level,
      severityNumber: SEVERITY_NUMBERS[level],
      body,
      // The name is an attribute as well, for backends that are older than the field.
      attributes: {
        'log.record.uid': id,
        'event.name': eventName,
        ...attributes,
        ...prefixed({ head_sequence, head_hash }),
      },
      context: traceId ? trace.setSpanContext(ROOT_CONTEXT, spanContextOf(traceId, result)) : ROOT_CONTEXT,
    });
  }
  return records;
}
