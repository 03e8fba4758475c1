import type { Config } from '../../config/load.ts';
import { readWebhookUrl, type WebhookFormat } from '../../config/notify.ts';
import { type HttpAnswer, post } from '../../delivery/http.ts';
import { failureOf, type Outcome } from '../../delivery/outcome.ts';
import { usageError } from '../../model/errors.ts';
import type { Notice, NotifierName } from '../../model/notices.ts';
import { runCommand } from '../../platform/command.ts';
import { type DesktopProgram, Dialog, desktopEnvironment, showBanner } from '../../platform/desktop.ts';
import { locate } from '../../platform/files.ts';
import { CHATS, formatOf } from './chat.ts';
import { bodyOf, shortened, wordsOf } from './message.ts';

interface Sending {
  /** The name of this machine in labels and words. */
  instance: string;
  signal: AbortSignal;
  /** For a message that counted as taken, and then failed. */
  onLateFailure(): void;
}

/** One way to tell people. */
export interface Notifier {
  /** Why it cannot work, as far as that shows without sending anything. It names no URL and no path. */
  obstacle(): string | undefined;
  /** Whether people read it, and so want what waits as one message. A program gets one notice at a time. */
  groups(): boolean;
  send(notices: [Notice, ...Notice[]], sending: Sending): Promise<Outcome>;
}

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

const TIMEOUT_MS = 10_000;

function judge(reply: HttpAnswer, format: WebhookFormat): Outcome {
  const { status, headers } = reply;
  // Apps Script acts on the POST, and then sends us there for its answer.
  if (status < 300 || URL.parse(headers.location ?? '')?.host === 'script.googleusercontent.com') return undefined;
  const failure = failureOf('the webhook', reply);
  if (status === 302 || status === 303) return { ...failure, kind: 'unconfirmed' };
  // A relay answers so when the service behind it turns down one alert, which must not hold up the others.
  if (status >= 500 && !failure.retryAfterMs && format === 'alertmanager') return { ...failure, kind: 'crashed' };
  if (![400, 415, 422].includes(status)) return failure;
  const fix = 'Set notify.webhook_format to what the receiver takes.';
  return { ...failure, reason: `${failure.reason}, and so refuses a body in the ${format} format`, fix };
}

/** The file is read for each notice, so a new URL needs no reload. */
export function webhookNotifier(file: string, { notify, network }: Config): Notifier {
  function read(): { url: URL; format: WebhookFormat; fault?: never } | { fault: string; format?: never } {
    try {
      const url = readWebhookUrl(file);
      return { url, format: notify.webhook_format ?? formatOf(url) };
    } catch (error) {
      return { fault: usageError(error).message };
    }
  }
  return {
    obstacle: () => read().fault,
    groups: () => (read().format ?? 'alertmanager') !== 'alertmanager',
    async send(notices, { instance, signal }) {
      const target = read();
      if (target.fault !== undefined) return { kind: 'refused', reason: target.fault };
      const { url, format } = target;
      const payload =
        format === 'alertmanager'
          ? { headers: { 'content-type': 'application/json' }, body: bodyOf(notices[0], instance) }
          : CHATS[format](wordsOf(notices, instance));
      const answer = await post({ peer: 'the webhook', url, ...payload, network, timeoutMs: TIMEOUT_MS, signal });
      return answer.kind === 'reply' ? judge(answer, format) : answer;
    },
  };
}

/** The desktop's is handed in, because its open dialog outlives a reload. */
export function notifierOf(name: NotifierName, config: Config, desktop: Notifier): Notifier | undefined {
  const { webhook_url_file: file, command } = config.notify;
  if (name === 'webhook') return file ? webhookNotifier(file, config) : undefined;
  if (name === 'command') return command && commandNotifier(command);
  return config.notify.desktop ? desktop : undefined;
}
