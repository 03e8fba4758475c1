import { pipeline } from 'node:stream/promises';
import { loadConfig } from '../config/load.ts';
import { errorCode, UsageError } from '../model/errors.ts';
import type { Incident } from '../model/events.ts';
import type { Report } from '../model/result.ts';
import { localTime } from '../outputs/html/time.ts';
import type { CommonOptions } from './options.ts';
import { type PeriodOptions, parsePeriod } from './period.ts';
import { readRecord } from './record.ts';
import { incidentLine, reportText } from './text.ts';

function runLine({ time, run_id, lane, severity_class, reason, repeats }: Report): string {
  const more = repeats ? ` (and ${repeats} like it just before)` : '';
  return `  ${localTime(time)}  ${run_id}  ${lane.padEnd(12)}  ${severity_class.padEnd(13)}  ${reason}${more}`;
}

function reviewLine({ accepted_at, accepted_by, accepted_reason }: Incident, closed: boolean): string {
  if (!accepted_at) return closed ? "    open at the period's end" : '    open';
  return `    accepted ${localTime(accepted_at)}${accepted_by ? ` by ${accepted_by}` : ''}${accepted_reason ? `: ${accepted_reason}` : ''}`;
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

function* asText(
  runs: Iterable<Report>,
  incidents: () => Incident[],
  inFull: boolean,
  closed = false,
): Generator<string> {
  let count = 0;
  for (const report of runs)
    yield inFull ? `${reportText(report)}\n` : `${count++ === 0 ? 'Runs, newest first:\n' : ''}${runLine(report)}\n`;
  if (!inFull && count === 0) yield 'No runs.\n';
  const lines = incidents().flatMap((incident) => [incidentLine(incident), reviewLine(incident, closed)]);
  yield `${lines.length > 0 ? ['Incidents:', ...lines].join('\n') : 'No incidents.'}\n`;
}

export async function history(
  id: string | undefined,
  options: CommonOptions & PeriodOptions & { json?: boolean },
): Promise<void> {
  const period = parsePeriod(options, Date.now());
  await readRecord(await loadConfig(options['config.file']), ({ history }) => {
    const found = id === undefined ? undefined : history.lookUp(id);
    if (found && found.runs.length + found.incidents.length === 0)
      throw new UsageError(
        'the record has no run, receipt or incident with that id; `history` lists those that it has',
      );
    const runs = found?.runs ?? history.runs(period);
    // Read last, since damage that the runs show is an incident too.
    const incidents = () => found?.incidents ?? history.incidents(period);
    const closed = !found && period.untilMs !== undefined;
    return print(options.json ? asJson(runs, incidents) : asText(runs, incidents, Boolean(found), closed));
  });
}
