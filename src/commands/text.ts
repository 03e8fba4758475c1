import type { Assessment, NextStep } from '../assess/assess.ts';
import { stateInRun } from '../assess/proof.ts';
import { CHECKS, titleOf } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import { describeIncident, type Incident } from '../model/events.ts';
import { checkOf, describeEvidence, type Report, type Result, resultsIn } from '../model/result.ts';
import { localTime } from '../outputs/html/time.ts';
import { withConfig } from '../outputs/status.ts';

export interface Line {
  check: string;
  state: string;
  result?: Result;
  note?: string;
}

export function describeResult(result: Result): string {
  const evidence = describeEvidence(result).join(', ');
  return evidence ? `${result.reason} (${evidence})` : result.reason;
}

export function incidentLine(incident: Incident): string {
  return `  ${incident.id}  ${incident.kind}, ${localTime(incident.time)}: ${describeIncident(incident)}`;
}

/** The one thing to do now, with commands that can be copied as they are. */
export function nextLines(next: NextStep | undefined, config: Config): string[] {
  const text = next?.text.replace(/(?<=`)agent-gateway-exporter [^`]+/g, (command) => withConfig(command, config));
  return text ? [`Next: ${text}`] : [];
}

/** The states, the open incidents and the worst class. */
export function statesText(
  heading: string,
  lines: Line[],
  { incidents, summary }: Pick<Assessment, 'incidents' | 'summary'>,
  notes: string[],
): string {
  const widest = (text: (line: Line) => string) => Math.max(...lines.map((line) => text(line).length));
  const [titleWidth, stateWidth] = [widest(({ check }) => titleOf(check)), widest(({ state }) => state)];
  return [
    heading,
    ...lines.map(({ check, state, result, note }) => {
      const words = [result && describeResult(result), note].filter(Boolean).join('; ');
      return `  ${titleOf(check).padEnd(titleWidth)}  ${state.padEnd(stateWidth)}  ${words}`.trimEnd();
    }),
    ...(incidents.length > 0 ? ['Open incidents:', ...incidents.map(incidentLine)] : []),
    `Severity class ${summary.severity_class}: ${summary.reason}`,
    ...notes,
  ].join('\n');
}

export function reportText(report: Report, incidents: Incident[] = [], notes: string[] = []): string {
  // A stored report may lack one of today's checks, or have another.
  const checks = new Set([...CHECKS.filter((check) => check in report), ...report.checks.map(checkOf)]);
  const lines = [...checks].flatMap((check): Line[] => {
    const results = resultsIn(report, check);
    if (results.length === 0) return [{ check, state: 'unknown' }];
    return results.map((result) => ({ check, state: stateInRun(report, result).state, result }));
  });
  const trace = report.trace_id ? `, trace ${report.trace_id}` : '';
  const heading = `Run ${report.run_id}, ${report.lane} lane, ${report.approval} approval${trace}, at ${localTime(report.time)}`;
  return statesText(heading, lines, { incidents, summary: report }, notes);
}
