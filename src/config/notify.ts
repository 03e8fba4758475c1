import { readFileSync, statSync } from 'node:fs';
import * as z from 'zod';
import { describeError } from '../model/errors.ts';
import { NOTIFIERS, type NotifierName } from '../model/notices.ts';
import { commandLine, filePath, NOT_A_SECTION, seconds, section, url } from './fields.ts';
import { resolvePath, resolveProgram } from './paths.ts';

const MAX_URL_FILE_BYTES = 4096;

export const notifySection = section({
  desktop: z
    .boolean('must be true or false')
    .default(true)
    .describe('Show notices on this screen: a dialog for a security alert, and a banner for any other.'),
  webhook_url_file: filePath
    .optional()
    .describe("A file that holds a URL, to which each notice is posted in Alertmanager's format."),
  command: commandLine.optional().describe("A program that gets each notice's JSON on stdin, run without a shell."),
  grace_seconds: z
    .record(z.string(), seconds(0, 604_800), NOT_A_SECTION)
    .nullish()
    .describe("By an alert's name, the awake seconds that its fault must last before this machine sends a notice."),
});
export type NotifyConfig = z.output<typeof notifySection>;

export function resolveNotify(notify: NotifyConfig, base: string): NotifyConfig {
  const { webhook_url_file: file, command } = notify;
  return {
    ...notify,
    webhook_url_file: file && resolvePath(file, base),
    command: command?.map((word, index) => (index === 0 ? resolveProgram(word, base) : word)),
  };
}

export function notifierNames({ desktop, webhook_url_file: webhook, command }: NotifyConfig): NotifierName[] {
  return NOTIFIERS.filter((name) => ({ desktop, webhook, command })[name]);
}

/** The URL is a secret, so it is kept out of the config object, and no fault quotes it. */
export function readWebhookUrl(file: string): URL | { fault: string } {
  const key = 'notify.webhook_url_file';
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_URL_FILE_BYTES) return { fault: `${key} must be a file of at most 4 KiB` };
    const parsed = url('loopback').safeParse(readFileSync(file, 'utf8').trim());
    return parsed.success ? new URL(parsed.data) : { fault: `the URL in ${key} ${parsed.error.issues[0]?.message}` };
  } catch (error) {
    return { fault: `${key} cannot be read: ${describeError(error)}` };
  }
}
