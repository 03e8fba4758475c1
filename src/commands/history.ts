import { pipeline } from 'node:stream/promises';
import { loadConfig } from '../config/load.ts';
import { errorCode, UsageError } from '../model/errors.ts';
import type { Incident } from '../model/incident.ts';
import type { Report } from '../model/report.ts';
import type { CommonOptions } from './options.ts';
import { parsePeriod } from './period.ts';
import { readRecord } from './record.ts';
import { incidentLine, reportText } from './text.ts';

function runLine({ run_id, lane, severity_class, reason, repeats }: Report): string {
  const more = repeats ? ` (and ${repeats} like it just before)` : '';
  return `  ${run_id}  ${lane.padEnd(12)}  ${severity_class.padEnd(13)}  ${reason}${more}`;
}

function reviewLine({ accepted_at, accepted_by, accepted_reason }: Incident): string {
  if (!accepted_at) return '    open';
  return `    accepted ${accepted_at}${accepted_by ? ` by ${accepted_by}` : ''}${accepted_reason ? `: ${accepted_reason}` : ''}`;
}

/** Writes piece by piece, and waits for a slow reader, so that a long history is never all in memory. */
async function print(pieces: Iterable<string>): Promise<void> {
  await pipeline(pieces, process.stdout, { end: false }).catch((error) => {
    if (errorCode(error) !== 'EPIPE') throw error;
  });
}

function* asJson(runs: Iterable<Report>, incidents: () => Incident[]): Generator<string> {
  const nested = (value: object, depth: number) =>
    JSON.stringify(value, null, 2).replaceAll('\n', `\n${'  '.repeat(depth)}`);
  let separator = '';
  yield '{\n  "runs": [';
  for (const report of runs) {
    yield `${separator}\n    ${nested(report, 2)}`;
    separator = ',';
  }
  yield `\n  ],\n  "incidents": ${nested(incidents(), 1)}\n}\n`;
}

function* asText(runs: Iterable<Report>, incidents: () => Incident[], inFull: boolean): Generator<string> {
  let count = 0;
  for (const report of runs)
    yield inFull
      ? `${reportText(report, [])}\n`
      : `${count++ === 0 ? 'Runs, newest first:\n' : ''}${runLine(report)}\n`;
  if (!inFull && count === 0) yield 'No runs.\n';
  const lines = incidents().flatMap((incident) => [incidentLine(incident), reviewLine(incident)]);
  yield `${lines.length > 0 ? ['Incidents:', ...lines].join('\n') : 'No incidents.'}\n`;
}

export async function history(
  runId: string | undefined,
  options: CommonOptions & { since?: string; json?: boolean },
): Promise<void> {
  const { sinceMs } = parsePeriod(options, Date.now());
  await readRecord(await loadConfig(options['config.file']), ({ history }) => {
    const report = runId === undefined ? undefined : history.run(runId);
    if (runId !== undefined && !report)
      throw new UsageError('the record has no run with that id; `history` lists those that it has');
    const runs = report ? [report] : history.runs({ sinceMs });
    // Read last, since damage that the runs show is an incident too.
    const incidents = () =>
      report
        ? history.incidents().filter(({ run_id, last_run_id }) => [run_id, last_run_id].includes(runId))
        : history.incidents({ sinceMs });
    return print(options.json ? asJson(runs, incidents) : asText(runs, incidents, Boolean(report)));
  });
}
