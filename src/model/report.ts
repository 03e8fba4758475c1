import * as z from 'zod';
import type { Incident } from './incident.ts';
import { checkOf, type Result, resultSchema } from './result.ts';
import { SEVERITY_CLASSES } from './states.ts';

export const REPORT_FORMAT = 1;

/** It also has each check's state under the check's name. Those are left open, so that a report outlives a new check. */
export const reportSchema = z.looseObject({
  format: z.literal(REPORT_FORMAT),
  run_id: z.string(),
  lane: z.enum(['unattended', 'credentialed']),
  time: z.iso.datetime(),
  severity_class: z.enum(SEVERITY_CLASSES),
  reason: z.string(),
  approval: z.enum(['session', 'per-call', 'none']),
  incidents: z.array(z.string()),
  trace_id: z.string().optional(),
  /** The run is still going, or its process was stopped. */
  unfinished: z.literal(true).optional(),
  /** In a run that release 0.2.0 stored: how many like runs just before this one it stands for. */
  repeats: z.number().optional(),
  checks: z.array(resultSchema),
});
export type Report = z.infer<typeof reportSchema>;
export type Lane = Report['lane'];
export type RunHeader = Pick<Report, 'run_id' | 'lane' | 'time' | 'approval' | 'trace_id'>;
export type Summary = Pick<Report, 'severity_class' | 'reason'>;

/** An open incident outweighs whatever was measured. */
export function summaryWith(summary: Summary, [incident]: Incident[]): Summary {
  return incident && summary.severity_class !== 'security'
    ? { severity_class: 'security', reason: `an incident is still open: ${incident.reason}` }
    : { severity_class: summary.severity_class, reason: summary.reason };
}

export function withIncidents(report: Report, open: Incident[]): Report {
  return { ...report, ...summaryWith(report, open), incidents: [...new Set(open.map(({ kind }) => kind))] };
}

export function stateIn(report: Report, check: string): string {
  const state = report[check];
  return typeof state === 'string' ? state : 'unknown';
}

export function resultsIn(report: Report, check: string): Result[] {
  return report.checks.filter((result) => checkOf(result) === check);
}

/** Whether an approval card was declined, was left unanswered or could not be shown. */
export function wasNotApproved({ cause }: Result): boolean {
  return ['unanswered', 'declined', 'no_approver'].includes(cause);
}
