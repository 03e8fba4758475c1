import * as z from 'zod';
import { INCIDENT_KINDS } from './states.ts';

/** A security finding. It is open until `accepted_at` is set. */
export const incidentSchema = z.object({
  id: z.string(),
  kind: z.enum(INCIDENT_KINDS),
  cause: z.string(),
  reason: z.string(),
  next_step: z.string().optional(),
  first_bad_sequence: z.number().optional(),
  run_id: z.string().optional(),
  /** The latest run that found it again. */
  last_run_id: z.string().optional(),
  time: z.iso.datetime(),
  accepted_at: z.iso.datetime().optional(),
});
export type Incident = z.infer<typeof incidentSchema>;

export function describeIncident({ reason, first_bad_sequence: row }: Incident): string {
  return row === undefined ? reason : `${reason} (first bad row ${row})`;
}
