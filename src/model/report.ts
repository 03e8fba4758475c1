import * as z from 'zod';
import { EXIT_CODES } from './exit-codes.ts';
import type { Incident } from './incident.ts';
import { type CheckRecord, recordSchema, stateSchema } from './record.ts';
import {
  CANARIES,
  CHECKS,
  type CheckName,
  INCIDENT_KINDS,
  rank,
  SEVERITY_CLASSES,
  type SeverityClass,
} from './states.ts';

/** The version of everything in the state folder. */
export const FORMAT = 1;

export const reportSchema = z.object({
  format: z.literal(FORMAT),
  run_id: z.string(),
  lane: z.enum(['unattended', 'credentialed']),
  time: z.iso.datetime(),
  app: stateSchema,
  mcp: stateSchema,
  vault: stateSchema,
  http: stateSchema,
  ssh: stateSchema,
  audit: stateSchema,
  audit_event: stateSchema,
  severity_class: z.enum(SEVERITY_CLASSES),
  reason: z.string(),
  approval: z.enum(['session', 'per-call']),
  incidents: z.array(z.enum(INCIDENT_KINDS)),
  trace_id: z.string().optional(),
  checks: z.array(recordSchema),
});
export type Report = z.infer<typeof reportSchema>;
export type Records = Partial<Record<CheckName, CheckRecord>>;
export type RunHeader = Pick<Report, 'run_id' | 'lane' | 'time' | 'approval' | 'trace_id'>;

/** Among equally severe results, the first in this order is the likeliest root cause. */
const BLAME_ORDER: CheckName[] = ['app', 'mcp', 'http', 'ssh', 'vault', 'audit', 'audit_event'];

function summarize(records: Records, incidents: Incident[]): Pick<Report, 'severity_class' | 'reason'> {
  let worst = { severity_class: 'none' as SeverityClass, reason: 'every check that ran passed' };
  for (const record of BLAME_ORDER.flatMap((check) => records[check] ?? [])) {
    if (rank(record.severity_class) > rank(worst.severity_class)) worst = record;
  }
  const [incident] = incidents;
  if (incident && worst.severity_class !== 'security') {
    return { severity_class: 'security', reason: `an incident is still open: ${incident.reason}` };
  }
  return { severity_class: worst.severity_class, reason: worst.reason };
}

export function buildReport(header: RunHeader, records: Records, openIncidents: Incident[]): Report {
  const states = Object.fromEntries(CHECKS.map((check) => [check, records[check]?.outcome ?? 'unknown']));
  return {
    format: FORMAT,
    ...header,
    ...(states as Pick<Report, CheckName>),
    ...summarize(records, openIncidents),
    incidents: [...new Set(openIncidents.map((incident) => incident.kind))],
    checks: [...new Set([...CANARIES, ...CHECKS])].flatMap((check) => records[check] ?? []),
  };
}

export function recordIn(report: Report, check: CheckName): CheckRecord | undefined {
  return report.checks.find((record) => record.check === check || record.check === `${check}_canary`);
}

/** Whether every configured canary got as far as a result, good or bad. */
export function canariesConcluded(report: Report): boolean {
  return CANARIES.every(
    (check) =>
      !['skipped', 'not-approved', 'review-required'].includes(report[check]) ||
      recordIn(report, check)?.cause === 'not_configured',
  );
}

export function exitCodeOf(report: Report): number {
  const code = EXIT_CODES[report.severity_class];
  return code === 0 && report.lane === 'credentialed' && !canariesConcluded(report) ? EXIT_CODES.unproven : code;
}
