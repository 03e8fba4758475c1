import { locate } from '../../gateway/install.ts';
import { runCommand } from '../../platform/command.ts';
import { desktopEnvironment } from '../../platform/desktop.ts';
import { bodyOf } from './message.ts';
import type { Notifier } from './notifier.ts';

export function commandNotifier(command: string[], timeoutSeconds = 30): Notifier {
  const failures = {
    cannot_start: { kind: 'refused', reason: 'notify.command cannot be started' },
    timeout: { kind: 'unconfirmed', reason: `notify.command did not end within ${timeoutSeconds} s` },
    killed: { kind: 'unconfirmed', reason: 'notify.command was killed' },
  } as const;
  return {
    obstacle: () => (locate(command[0] ?? '') ? undefined : 'the program in notify.command cannot be found'),
    groups: () => false,
    async send([notice], { instance, signal }) {
      const input = `${bodyOf(notice, instance)}\n`;
      const limits = { timeoutMs: timeoutSeconds * 1000, signal, env: desktopEnvironment(), input };
      const result = await runCommand(command, limits);
      if (result.kind !== 'exited') return failures[result.kind];
      return result.code ? { kind: 'rejected', reason: `notify.command exited with code ${result.code}` } : undefined;
    },
  };
}
