import { loadConfig } from '../config/load.ts';
import { UsageError } from '../model/errors.ts';
import type { Incident } from '../model/incident.ts';
import type { Report } from '../model/report.ts';
import { type CommonOptions, stdout } from './options.ts';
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

export async function history(
  runId: string | undefined,
  options: CommonOptions & { since?: string; json?: boolean },
): Promise<void> {
  const { sinceMs } = parsePeriod(options, Date.now());
  const config = await loadConfig(options['config.file']);
  const { runs, incidents } = readRecord(config, (store) => {
    const { history } = store;
    if (runId === undefined)
      return {
        runs: history.runs({ sinceMs }),
        incidents: history.incidentsWith(store.read().incidents.open, sinceMs),
      };
    const report = history.run(runId);
    if (!report) throw new UsageError('the record has no run with that id; `history` lists those that it has');
    const cites = ({ run_id, last_run_id }: Incident) => run_id === runId || last_run_id === runId;
    return { runs: [report], incidents: history.incidents().filter(cites) };
  });
  if (options.json) return stdout(JSON.stringify({ runs, incidents }, null, 2));

  if (runId !== undefined) stdout(runs.map((report) => reportText(report, [])).join('\n'));
  else stdout(runs.length > 0 ? ['Runs, newest first:', ...runs.map(runLine)].join('\n') : 'No runs.');
  const lines = incidents.flatMap((incident) => [incidentLine(incident), reviewLine(incident)]);
  stdout(lines.length > 0 ? ['Incidents:', ...lines].join('\n') : 'No incidents.');
}
