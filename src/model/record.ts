import * as z from 'zod';
import { CHECKS, SEVERITY_CLASSES, STAGES, statesOf } from './states.ts';

export const stateSchema = z.enum(CHECKS.flatMap(statesOf));

/** The rows that appeared in the journal around a call. They are sealed, so some may be another agent's. */
const auditEventSchema = z.object({
  outcome: z.enum(['present', 'delayed', 'missing']),
  rows_expected: z.number(),
  first_sequence: z.number().nullable(),
  last_sequence: z.number().nullable(),
  time: z.string(),
});
export type AuditEvent = z.infer<typeof auditEventSchema>;

const evidenceSchema = z
  .object({
    target_alias: z.string(),
    http_status: z.number(),
    request_id: z.string().nullable(),
    exit_code: z.number(),
    receipt: z.string(),
    fence_attested: z.boolean(),
    tools: z.number(),
    /** Real actions that the locked vault refused in this run. */
    actions_refused: z.number(),
    head_sequence: z.number(),
    first_bad_sequence: z.number(),
    second_opinion: z.enum(['passed', 'failed', 'usage_text', 'cannot_run', 'timeout']),
    audit_event: auditEventSchema,
    first_sequence: z.number().nullable(),
    last_sequence: z.number().nullable(),
  })
  .partial();
export type Evidence = z.infer<typeof evidenceSchema>;

/** One check's result. It carries its own words, so a stored record reads the same in any later release. */
export const recordSchema = evidenceSchema.extend({
  check: z.string(),
  outcome: stateSchema,
  stage: z.enum(STAGES).optional(),
  severity_class: z.enum(SEVERITY_CLASSES),
  cause: z.string(),
  reason: z.string(),
  next_step: z.string().optional(),
  time: z.iso.datetime(),
  duration_seconds: z.number(),
  secret_material: z.literal('redacted'),
});
export type CheckRecord = z.infer<typeof recordSchema>;

function rows(first: number | null | undefined, last: number | null | undefined): string | false {
  return typeof first === 'number' && (first === last ? `audit row ${first}` : `audit rows ${first}–${last}`);
}

/** The evidence of a record in a few words each. */
export function describeEvidence(record: CheckRecord): string[] {
  const range = record.audit_event ?? record;
  return [
    record.target_alias && `target ${record.target_alias}`,
    record.stage && `stage ${record.stage}`,
    record.http_status && `status ${record.http_status}`,
    record.exit_code && `exit code ${record.exit_code}`,
    record.request_id && `request id ${record.request_id}`,
    record.receipt && `receipt ${record.receipt}`,
    record.fence_attested !== undefined && (record.fence_attested ? 'fence attested' : 'fence not attested'),
    record.tools && `${record.tools} tools`,
    record.actions_refused && `real actions refused: ${record.actions_refused}`,
    record.head_sequence && `head at row ${record.head_sequence}`,
    record.first_bad_sequence && `first bad row ${record.first_bad_sequence}`,
    record.second_opinion === 'usage_text' && 'checks.audit.command printed usage and proved nothing',
    rows(range.first_sequence, range.last_sequence),
  ].filter((text) => typeof text === 'string');
}
