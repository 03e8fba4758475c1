import { ALERTS } from '../alerting/table.ts';
import { loadConfig } from '../config/load.ts';
import { UsageError } from '../model/errors.ts';
import { DAY_MS, UNIT_MS } from '../model/time.ts';
import { localTime } from '../outputs/html/time.ts';
import { latestRow } from '../record/rows.ts';
import { type CommonOptions, stdout } from './options.ts';
import { openForWriting } from './record.ts';

const LONGEST_DAYS = 90;

function lengthOf(text: string | undefined): number {
  const [, count, unit] = /^(\d{1,7})([smhdw]|min)$/.exec(text ?? '') ?? [];
  const ms = unit ? Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS] : 0;
  if (ms > 0 && ms <= LONGEST_DAYS * DAY_MS) return ms;
  throw new UsageError(`give --for a length such as 30min, 12h or 1d, of at most ${LONGEST_DAYS}d, or give --clear`);
}

export async function silence(name: string, options: CommonOptions & { for?: string; clear?: boolean }): Promise<void> {
  const alert = ALERTS.find((known) =>
    [name, `AgentGateway${name}`].some((form) => form.toLowerCase() === known.name.toLowerCase()),
  );
  if (!alert)
    throw new UsageError('there is no alert of that name; the runbook lists them, such as AgentGatewayAppDown');
  if (alert.class === 'security') throw new UsageError(`${alert.name} is a security alert, which cannot be muted`);
  if (alert.trigger.on === 'server')
    throw new UsageError(`${alert.name} comes from your server, so silence it in Alertmanager`);
  const untilMs = options.clear ? undefined : Date.now() + lengthOf(options.for);
  const store = await openForWriting(await loadConfig(options['config.file']));
  const stored = store.commit(({ silences: { [alert.name]: _, ...others } }) => [
    latestRow('silences', { ...others, ...(untilMs && { [alert.name]: untilMs }) }),
  ]);
  if (!stored) throw new UsageError(`the silence could not be recorded: ${store.failure ?? 'the record is busy'}`);
  stdout(
    untilMs
      ? `This machine sends no notice of ${alert.name} until ${localTime(untilMs)}.`
      : `${alert.name} is not muted.`,
  );
}
