import { type ChildProcess, spawn } from 'node:child_process';
import { bareEnvironment, environmentOf, runCommand, signalGroup } from './command.ts';

export type DesktopProgram = 'osascript' | 'notify-send';

const BANNER_TIMEOUT_MS = 10_000;
/** osascript does not say when a dialog is up, but it exits well within this time if it cannot open one. */
const ON_SCREEN_MS = 1000;
const LONGEST_ON_SCREEN_MS = 60_000;
const TEXTS_SHOWN = 3;

/** What a Linux program needs to find the screen. */
export function desktopEnvironment(): Record<string, string> {
  return environmentOf(['DBUS_SESSION_BUS_ADDRESS', 'DISPLAY', 'LANG', 'WAYLAND_DISPLAY', 'XDG_RUNTIME_DIR']);
}

/** For Linux's notification servers and for Slack, which both read tags in a text. */
export function escapeMarkup(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** The script is fixed. The words reach it as arguments, after a `--` that keeps them from being options. */
function appleScript(statement: string, title: string, body: string): string[] {
  return ['-e', 'on run argv', '-e', statement, '-e', 'end run', '--', title, body];
}

/** Returns why the banner was not shown, if it was not. With notify-send, an urgent one stays until it is dismissed. */
export async function showBanner(
  program: DesktopProgram,
  { title, body, urgent }: { title: string; body: string; urgent: boolean },
  signal: AbortSignal,
): Promise<string | undefined> {
  const urgency = `--urgency=${urgent ? 'critical' : 'normal'}`;
  const args =
    program === 'osascript'
      ? appleScript('display notification (item 2 of argv) with title (item 1 of argv)', title, body)
      : // notify-send reads backslash escapes in the body.
        ['--app-name=agent-gateway-exporter', urgency, '--', title, escapeMarkup(body).replaceAll('\\', '\\\\')];
  const limits = { timeoutMs: BANNER_TIMEOUT_MS, signal, env: desktopEnvironment() };
  const result = await runCommand([program, ...args], limits);
  if (result.kind !== 'exited') return `${program} could not run to its end`;
  return result.code === 0 ? undefined : `${program} exited with code ${result.code}`;
}

interface Shown {
  child: ChildProcess;
  /** Newest first. */
  entries: { text: string; onLateFailure(reason: string): void }[];
}

/** One dialog at a time. A new one takes over the texts of one that is still open, and then closes it. */
export class Dialog {
  #shown?: Shown;
  #onScreenMs = ON_SCREEN_MS;
  readonly #style: 'critical' | 'informational';

  constructor(style: 'critical' | 'informational' = 'critical') {
    this.#style = style;
  }

  /** Returns as soon as the dialog is on screen, or else with why it is not. It then stays, even if we exit. */
  show(title: string, text: string, signal: AbortSignal, onLateFailure: (reason: string) => void) {
    const entries = [{ text, onLateFailure }, ...(this.#shown?.entries.filter((old) => old.text !== text) ?? [])];
    const more = entries.length > TEXTS_SHOWN ? ['`agent-gateway-exporter history` lists earlier ones.'] : [];
    const body = [...entries.slice(0, TEXTS_SHOWN).map((entry) => entry.text), ...more].join('\n\n');
    const statement = `display alert (item 1 of argv) message (item 2 of argv) as ${this.#style}`;
    const child = spawn('osascript', appleScript(statement, title, body), {
      env: bareEnvironment(),
      stdio: 'ignore',
      detached: true,
    });
    child.unref();
    const started = performance.now();

    return new Promise<string | undefined>((resolve) => {
      const cancel = () => close(child);
      const settle = (reason?: string) => {
        clearTimeout(timer);
        signal.removeEventListener('abort', cancel);
        resolve(reason);
        if (reason) return;
        if (this.#shown && this.#shown.child !== child) close(this.#shown.child);
        this.#shown = child.exitCode === null ? { child, entries } : undefined;
      };
      let onScreen = false;
      const timer = setTimeout(() => {
        onScreen = true;
        settle();
      }, this.#onScreenMs);
      signal.addEventListener('abort', cancel);
      child.on('error', () => settle('osascript cannot be started'));
      child.on('exit', (code) => {
        const reason = code === null ? 'osascript was killed' : `osascript exited with code ${code}`;
        if (code === 0) this.#onScreenMs = ON_SCREEN_MS;
        if (!onScreen) return settle(code === 0 ? undefined : reason);
        if (this.#shown?.child !== child) return;
        this.#shown = undefined;
        if (!code) return;
        // It was slow to fail, so the next one must last longer to count.
        this.#onScreenMs = Math.min(2 * (performance.now() - started), LONGEST_ON_SCREEN_MS);
        for (const entry of entries) entry.onLateFailure(reason);
      });
    });
  }
}

function close({ pid, exitCode, signalCode }: ChildProcess): void {
  if (exitCode === null && signalCode === null) signalGroup(pid, 'SIGTERM');
}
