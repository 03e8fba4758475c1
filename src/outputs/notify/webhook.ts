import type { Config } from '../../config/load.ts';
import { readWebhookUrl, type WebhookFormat } from '../../config/notify.ts';
import { post, type Reply } from '../../delivery/http.ts';
import { failureOf, type Outcome } from '../../delivery/outcome.ts';
import { CHATS, formatOf } from './chat.ts';
import { bodyOf, wordsOf } from './message.ts';
import type { Notifier } from './notifier.ts';

const TIMEOUT_MS = 10_000;

function judge(reply: Reply, format: WebhookFormat): Outcome {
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
    const url = readWebhookUrl(file);
    return url instanceof URL ? { url, format: notify.webhook_format ?? formatOf(url) } : url;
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
