import type { Config } from '../../config/load.ts';
import { readWebhookUrl } from '../../config/notify.ts';
import { post } from '../../delivery/http.ts';
import { CHATS, formatOf } from './chat.ts';
import { bodyOf, wordsOf } from './message.ts';
import type { Notifier } from './notifier.ts';

const TIMEOUT_MS = 10_000;

/** The file is read for each notice, so a new URL needs no reload. */
export function webhookNotifier(file: string, { notify, network }: Config): Notifier {
  return {
    obstacle() {
      const url = readWebhookUrl(file);
      return url instanceof URL ? undefined : url.fault;
    },
    async send(notice, { instance, signal }) {
      const url = readWebhookUrl(file);
      if (!(url instanceof URL)) return url.fault;
      const format = notify.webhook_format ?? formatOf(url);
      const payload =
        format === 'alertmanager'
          ? { headers: { 'content-type': 'application/json' }, body: bodyOf(notice, instance) }
          : CHATS[format](wordsOf(notice, instance));
      const answer = await post({ peer: 'the webhook', url, ...payload, network, timeoutMs: TIMEOUT_MS, signal });
      if (answer.kind !== 'reply') return answer.reason;
      const { status } = answer;
      if (status < 300) return undefined;
      return `the webhook answered ${status}${status < 400 ? ', a redirect, which is not followed' : ''}`;
    },
  };
}
