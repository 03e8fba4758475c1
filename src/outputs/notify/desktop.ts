import { locate } from '../../gateway/install.ts';
import { type DesktopProgram, Dialog, showBanner } from '../../platform/desktop.ts';
import { shortened, wordsOf } from './message.ts';
import type { Notifier } from './notifier.ts';

const PROGRAMS: DesktopProgram[] = process.platform === 'darwin' ? ['osascript'] : ['notify-send', 'osascript'];
const MISSING = `${PROGRAMS[0]} is not on PATH, so nothing can be shown on this screen`;
/** A longer dialog pushes its button off a small screen. */
const MAX_BYTES = 1200;

export const desktopProgram = (): DesktopProgram | undefined => PROGRAMS.find(locate);

/** macOS drops a banner without an error until it has been allowed, so none is relied on before a person has seen one. */
export function desktopNotifier(
  bannerSeen: () => boolean,
  machine = process.platform === 'darwin' ? 'this Mac' : 'this machine',
): Notifier {
  // Two, so that lesser news never takes the place of a security alert.
  const [critical, plain] = [new Dialog('critical'), new Dialog('informational')];
  return {
    obstacle: () => (desktopProgram() ? undefined : MISSING),
    groups: () => true,
    async send(notices, { signal, onLateFailure }) {
      const program = desktopProgram();
      if (!program) return { kind: 'refused', reason: MISSING };
      const { title, urgent, ...words } = wordsOf(notices, machine);
      const body = shortened(words.body, MAX_BYTES);
      const reason = await (program === 'osascript' && (urgent || !bannerSeen())
        ? (urgent ? critical : plain).show(title, body, signal, onLateFailure)
        : showBanner(program, { title, body, urgent }, signal));
      return reason ? { kind: 'refused', reason } : undefined;
    },
  };
}
