import { statSync } from 'node:fs';
import { notifierNames } from '../../config/notify.ts';
import { instanceOf } from '../../config/otlp.ts';
import type { NotifierName } from '../../model/notices.ts';
import { desktopNotifier } from '../../outputs/notify/desktop.ts';
import { testNotice } from '../../outputs/notify/message.ts';
import { notifiersOf } from '../../outputs/notify/notifiers.ts';
import type { Context } from '../../runner/context.ts';
import type { Diagnosis } from './diagnosis.ts';

const FIXES: Record<NotifierName, string> = {
  desktop:
    'Run it in your own desktop session. On Linux, install notify-send (libnotify-bin). With no screen, set notify.desktop to false and use a webhook or a command.',
  webhook: "Check the URL in notify.webhook_url_file, and this machine's network.",
  command: 'Give notify.command a full path, and make it exit 0 once it has read the notice from stdin.',
};

/** With `send`, each notifier gets a test. Otherwise this says what shows without one, and what `serve` last found. */
export function diagnoseNotifiers({ config, store, signal, system }: Context, send: boolean): Promise<Diagnosis[]> {
  const record = store.read();
  const notifiers = notifiersOf(config, desktopNotifier());

  async function diagnose(notifier: NotifierName): Promise<Diagnosis> {
    const base = { name: `notify_${notifier}`, fix: FIXES[notifier] };
    const sending = { instance: instanceOf(config, record), signal, onLateFailure() {} };
    const fault = send
      ? await notifiers[notifier]?.send(testNotice(system.nowMs()), sending)
      : notifiers[notifier]?.obstacle();
    // The desktop is on by default, so a machine with no screen has done nothing wrong.
    if (fault) return { ...base, status: send || notifier !== 'desktop' ? 'failed' : 'warning', detail: fault };
    const inServe = record.routes[notifier]?.reason;
    if (inServe) {
      const detail = `${send ? 'it took a test notice here, but ' : ''}serve last found that ${inServe}`;
      return { ...base, status: 'warning', detail };
    }
    const where = notifier === 'webhook' ? config.notify.webhook_url_file : undefined;
    if (where && statSync(where).mode & 0o077) {
      const detail = `${send ? 'it took a test notice, but ' : ''}other users can read the file with its URL`;
      return { ...base, status: 'warning', detail, where, fix: '`chmod 600` it.' };
    }
    const detail = send ? 'it took a test notice; see that it arrived' : 'it is set up; `doctor --notify` sends a test';
    return { name: base.name, status: 'ok', detail };
  }

  const names = notifierNames(config.notify);
  if (names.length > 0) return Promise.all(names.map(diagnose));
  const detail = 'no notifier is on, so only your monitoring can tell anyone of an incident';
  const fix = 'Turn notify.desktop on, or set notify.webhook_url_file or notify.command.';
  return Promise.resolve([{ name: 'notify', status: send ? 'failed' : 'skipped', detail, fix }]);
}
