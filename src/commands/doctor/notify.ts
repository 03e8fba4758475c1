import { statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { notifierNames } from '../../config/notify.ts';
import { instanceOf } from '../../config/otlp.ts';
import type { NotifierName } from '../../model/notices.ts';
import { notifierOf } from '../../outputs/notify/dispatcher.ts';
import { testNotice } from '../../outputs/notify/message.ts';
import { desktopNotifier, desktopProgram } from '../../outputs/notify/notifiers.ts';
import { showBanner } from '../../platform/desktop.ts';
import { latestRow } from '../../record/rows.ts';
import type { Context } from '../../runner/context.ts';
import { stderr } from '../options.ts';
import type { Diagnosis } from './diagnosis.ts';

/** A script may leave its end of stdin open and never write to it. */
const PIPED_ANSWER_MS = 1000;
const FIXES: Record<NotifierName, string> = {
  desktop:
    'Run it in your own desktop session. On Linux, install notify-send (libnotify-bin). With no screen, set notify.desktop to false and use a webhook or a command.',
  webhook: "Check the URL in notify.webhook_url_file, and this machine's network.",
  command: 'Give notify.command a full path, and make it exit 0 once it has read the notice from stdin.',
};
const ALLOW_BANNERS =
  'To allow banners, open Script Editor and run `display notification "test"` in it. Allow Script Editor under System Settings > Notifications, and run `doctor --notify` in a terminal again.';

/** An answer is undefined if nobody is there to give one. Questions go to stderr, since stdout may be JSON. */
async function ask(questions: string[]): Promise<(boolean | undefined)[]> {
  const lines = createInterface({ input: process.stdin });
  const typed = lines[Symbol.asyncIterator]();
  const answers: (boolean | undefined)[] = [];
  for (const question of questions) {
    stderr(`${question} [y/N]`);
    const line = await Promise.race([typed.next(), ...(process.stdin.isTTY ? [] : [delay(PIPED_ANSWER_MS)])]);
    answers.push(!line || line.done ? undefined : /^y(es)?$/i.test(line.value.trim()));
  }
  lines.close();
  return answers;
}

/** osascript exits 0 for a banner that macOS drops, so only a person can tell. The test notice has opened a dialog. */
async function confirmScreen({ store, signal }: Context): Promise<Omit<Diagnosis, 'name'>> {
  const test = { title: 'Agent gateway: test', body: 'This is a test of the banners.', urgent: false };
  const fault = await showBanner('osascript', test, signal);
  const [banner, dialog] = await ask(['Did a test banner show at the top of the screen?', 'Did a test dialog open?']);
  if (fault || banner !== undefined) store.add(() => [latestRow('screen', { banner_seen: !fault && banner === true })]);
  if (dialog === false) return { status: 'failed', detail: 'the dialog was not seen', fix: FIXES.desktop };
  if (store.read().screen.banner_seen)
    return { status: 'ok', detail: 'a banner has been seen, so only a security alert opens a dialog' };
  const detail = `${fault ?? 'nobody has confirmed a banner'}, so every notice opens a dialog`;
  return { status: 'warning', detail, fix: ALLOW_BANNERS };
}

/** With `send`, each notifier gets a test. Otherwise this says what shows without one, and what `serve` last found. */
export function diagnoseNotifiers(context: Context, send: boolean): Promise<Diagnosis[]> {
  const { config, store, signal, system } = context;
  const record = store.read();

  async function diagnose(name: NotifierName): Promise<Omit<Diagnosis, 'name'>> {
    const notifier = notifierOf(
      name,
      config,
      desktopNotifier(() => record.screen.banner_seen),
    );
    const sending = { instance: instanceOf(config, record), signal, onLateFailure() {} };
    const failure = send ? await notifier?.send([testNotice(system.nowMs())], sending) : undefined;
    const [fault, fix] = [failure?.reason ?? notifier?.obstacle(), failure?.fix ?? FIXES[name]];
    // The desktop is on by default, so a machine with no screen has done nothing wrong.
    if (fault) return { status: send || name !== 'desktop' ? 'failed' : 'warning', detail: fault, fix };
    const screen = send && name === 'desktop' && desktopProgram() === 'osascript' && (await confirmScreen(context));
    if (screen && screen.status !== 'ok') return screen;
    const { failing, reason } = record.routes[name] ?? {};
    if (failing)
      return {
        status: 'warning',
        detail: `${send ? 'it took a test notice here, but ' : ''}serve last found that ${reason}`,
        fix,
      };
    const where = name === 'webhook' ? config.notify.webhook_url_file : undefined;
    if (where && statSync(where).mode & 0o077) {
      const detail = `${send ? 'it took a test notice, but ' : ''}other users can read the file with its URL`;
      return { status: 'warning', detail, where, fix: '`chmod 600` it.' };
    }
    const detail = send ? 'it took a test notice; see that it arrived' : 'it is set up; `doctor --notify` sends a test';
    return screen || { status: 'ok', detail };
  }

  const names = notifierNames(config.notify);
  if (names.length > 0)
    return Promise.all(names.map(async (name) => ({ name: `notify_${name}`, ...(await diagnose(name)) })));
  const detail = 'no notifier is on, so only your monitoring can tell anyone of an incident';
  const fix = 'Turn notify.desktop on, or set notify.webhook_url_file or notify.command.';
  return Promise.resolve([{ name: 'notify', status: send ? 'failed' : 'skipped', detail, fix }]);
}
