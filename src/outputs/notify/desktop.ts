import { locate } from '../../gateway/install.ts';
import { type DesktopProgram, Dialog, showBanner } from '../../platform/desktop.ts';
import { wordsOf } from './message.ts';
import type { Notifier } from './notifier.ts';

const PROGRAMS: DesktopProgram[] = process.platform === 'darwin' ? ['osascript'] : ['notify-send', 'osascript'];
const MISSING = `${PROGRAMS[0]} is not on PATH, so nothing can be shown on this screen`;

function desktopProgram(): DesktopProgram | undefined {
  return PROGRAMS.find(locate);
}

/** macOS drops a banner without an error until it has been allowed, so a security alert opens a dialog. */
export function desktopNotifier(machine = process.platform === 'darwin' ? 'this Mac' : 'this machine'): Notifier {
  const dialog = new Dialog();
  return {
    obstacle: () => (desktopProgram() ? undefined : MISSING),
    async send(notice, { signal, onLateFailure }) {
      const program = desktopProgram();
      if (!program) return MISSING;
      const { title, body, urgent } = wordsOf(notice, machine);
      if (urgent && program === 'osascript') return dialog.show(title, body, signal, onLateFailure);
      return showBanner(program, { title, body, urgent }, signal);
    },
  };
}
