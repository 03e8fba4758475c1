import * as z from 'zod';
import type { Incident } from './incident.ts';
import { type CheckRecord, stateSchema } from './record.ts';
import { CHECKS, type CheckName, type DueReason, SEVERITY_CLASSES, type SeverityClass, type State } from './states.ts';

export interface CheckView {
  state: State;
  severity: SeverityClass;
  /** Absent while the state is `unknown`. */
  record?: CheckRecord;
  lastRunMs?: number;
  lastSuccessMs?: number;
  durationSeconds?: number;
  failingAwakeSeconds: number;
}

/** All that the resident exporter knows at one moment. Metrics and the status page are views of it. */
export interface Snapshot {
  nowMs: number;
  checks: Record<CheckName, CheckView>;
  incidents: Incident[];
  headSequence?: number;
  baselineAcceptedMs?: number;
  due: DueReason[];
  overdueSeconds: number;
  awakeSeconds: number;
  sleeps: number;
  lastWakeMs: number;
  fullyAwake: boolean;
  launches: number;
  restarts: number;
  calls: number;
  intervalSeconds: number;
  stateWritable: boolean;
  reload: { successful: boolean; lastSuccessMs: number };
}

/** A stretch of time in which no state changed. Between stretches the exporter was not running. */
export const stretchSchema = z.object({
  from: z.number(),
  to: z.number(),
  checks: z.union([z.literal('asleep'), z.record(z.enum(CHECKS), z.tuple([stateSchema, z.enum(SEVERITY_CLASSES)]))]),
});
export type Stretch = z.infer<typeof stretchSchema>;
export const TIMELINE_MS = 24 * 3_600_000;
