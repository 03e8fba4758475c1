import { describeIncident, type Incident } from '../model/incident.ts';
import { type CheckRecord, describeEvidence } from '../model/record.ts';
import { type Report, recordIn } from '../model/report.ts';
import { CHECK_TITLES, CHECKS } from '../model/states.ts';

export function describeRecord(record: CheckRecord): string {
  const evidence = describeEvidence(record).join(', ');
  return evidence ? `${record.reason} (${evidence})` : record.reason;
}

export function incidentLine(incident: Incident): string {
  return `  ${incident.kind}, ${incident.time}: ${describeIncident(incident)}`;
}

export function reportText(report: Report, incidents: Incident[]): string {
  const lines = CHECKS.map((check) => {
    const record = recordIn(report, check);
    return `  ${CHECK_TITLES[check].padEnd(12)} ${report[check].padEnd(12)} ${record ? describeRecord(record) : ''}`;
  });
  const steps = new Set(
    [...CHECKS.map((check) => recordIn(report, check)), ...incidents].flatMap((item) => item?.next_step ?? []),
  );
  return [
    `Run ${report.run_id}, ${report.lane} lane, ${report.approval} approval${report.trace_id ? `, trace ${report.trace_id}` : ''}`,
    ...lines,
    ...(incidents.length > 0 ? ['Open incidents:', ...incidents.map(incidentLine)] : []),
    `Severity class ${report.severity_class}: ${report.reason}`,
    ...[...steps].map((step) => `Next: ${step}`),
  ].join('\n');
}
