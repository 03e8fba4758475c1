import type { Config } from '../../config/load.ts';
import type { NotifierName } from '../../model/notices.ts';
import { commandNotifier } from './command.ts';
import type { Notifier } from './notifier.ts';
import { webhookNotifier } from './webhook.ts';

/** The configured notifiers. The desktop's is handed in, because its open dialog outlives a reload. */
export function notifiersOf(config: Config, desktop: Notifier): Partial<Record<NotifierName, Notifier>> {
  const { notify } = config;
  return {
    ...(notify.desktop && { desktop }),
    ...(notify.webhook_url_file && { webhook: webhookNotifier(notify.webhook_url_file, config) }),
    ...(notify.command && { command: commandNotifier(notify.command) }),
  };
}
