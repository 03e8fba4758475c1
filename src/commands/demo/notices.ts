import { desktopNotifier } from '../../outputs/notify/desktop.ts';
import { wordsOf } from '../../outputs/notify/message.ts';
import type { Notifier } from '../../outputs/notify/notifier.ts';
import { stdout } from '../options.ts';

/** The terminal gets every notice, and so does the screen where there is one. Both say that it is a simulation. */
export function demoNotifier(): Notifier {
  const desktop = desktopNotifier(() => false, 'the simulated Mac');
  return {
    obstacle: () => undefined,
    groups: () => true,
    async send(notices, sending) {
      const { title, body } = wordsOf(notices, 'the simulated Mac');
      stdout(`\nNOTICE  ${title}\n${body.replace(/^/gm, '        ')}`);
      const fault = await desktop.send(notices, { ...sending, onLateFailure() {} });
      stdout(fault ? `        (Shown only here: ${fault.reason}.)\n` : '');
      return undefined;
    },
  };
}
