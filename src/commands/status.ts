import { assess } from '../assess/assess.ts';
import { loadConfig } from '../config/load.ts';
import { localTime } from '../outputs/html/time.ts';
import { statusJson } from '../outputs/status.ts';
import { type CommonOptions, stdout } from './options.ts';
import { readRecord } from './record.ts';
import { nextLines, statesText } from './text.ts';

export async function status(options: CommonOptions & { json?: boolean }): Promise<void> {
  const config = await loadConfig(options['config.file']);
  await readRecord(config, (store) => {
    const record = store.read();
    const now = assess(config, record, { nowMs: Date.now() });
    process.exitCode = now.exitCode;
    if (options.json) return stdout(JSON.stringify(statusJson(now, store), null, 2));

    const lines = now.controls.map((control) => {
      const since = control.sinceMs !== undefined && `since ${localTime(control.sinceMs)}`;
      const notes = [
        !control.result && `${control.alias ? `target ${control.alias} has ` : ''}no fresh result`,
        control.incident && `failing until incident ${control.incident.id} is accepted`,
        control.result && !control.incident && since,
        control.outdated && 'outdated',
        control.proof !== 'proved' &&
          !control.incident &&
          control.lastSuccessMs &&
          `last proved ${localTime(control.lastSuccessMs)}`,
      ];
      return { ...control, note: notes.filter(Boolean).join(', ') };
    });
    const notes = [
      ...now.faults.map(({ what }) => `The exporter needs attention: ${what}`),
      ...(now.due.length > 0 ? [`The credentialed lane is due: ${now.due.join(', ')}`] : []),
      ...Object.entries(record.silences).flatMap(([alert, ms]) =>
        ms > now.nowMs ? `${alert} is muted until ${localTime(ms)}` : [],
      ),
      ...nextLines(now.next, config),
    ];
    stdout(statesText(`Status at ${localTime(now.nowMs)}`, lines, now, notes));
  });
}
