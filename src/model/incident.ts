import * as z from 'zod';

/** The one kind of incident that no check opens. */
export const RECORD_DAMAGED = 'incident_log_damaged';

/** A security finding. It is open until `accepted_at` is set. */
export const incidentSchema = z.object({
  id: z.string(),
  kind: z.string(),
  cause: z.string(),
  reason: z.string(),
  next_step: z.string().optional(),
  target_alias: z.string().optional(),
  first_bad_sequence: z.number().optional(),
  run_id: z.string().optional(),
  /** The latest run that found it again. */
  last_run_id: z.string().optional(),
  /** The reasons of further findings that joined it. */
  also_found: z.array(z.string()).optional(),
  time: z.iso.datetime(),
  accepted_at: z.iso.datetime().optional(),
  /** The operating system's name for the user who accepted it. */
  accepted_by: z.string().optional(),
  accepted_reason: z.string().optional(),
});
export type Incident = z.infer<typeof incidentSchema>;

export function describeIncident({ reason, first_bad_sequence, target_alias, also_found = [] }: Incident): string {
  const where = first_bad_sequence
    ? ` (first bad row ${first_bad_sequence})`
    : target_alias && ` (target ${target_alias})`;
  return [reason + (where ?? ''), ...also_found].join('; later, ');
}
