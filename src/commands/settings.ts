import type { Alert } from '../alerting/alert.ts';
import { ALERTS } from '../alerting/table.ts';
import { parseAddress } from '../config/address.ts';
import { type Config, loadConfig } from '../config/load.ts';
import { loadWebConfig } from '../config/web.ts';
import { keyName } from '../config/yaml-file.ts';
import { UsageError } from '../model/errors.ts';
import { prepareOtlp } from '../outputs/otlp/load.ts';
import { parseAllowedHost, requireAuthentication } from '../outputs/web/access.ts';
import type { WebSettings } from '../outputs/web/server.ts';
import { DEFAULT_LISTEN_ADDRESS, type ServeOptions } from './options.ts';

/** All that `serve` runs on. */
export interface Settings {
  config: Config;
  web: WebSettings;
}

/** Reads the `--web.*` flags and the file that they name. */
async function loadWebSettings(options: ServeOptions): Promise<WebSettings> {
  const listed = new Set(options['web.listenAddress'] ?? [DEFAULT_LISTEN_ADDRESS]);
  const addresses = [...listed].map((text) => parseAddress('--web.listen-address', text));
  const file = options['web.config.file'];
  // As in other exporters, an empty value means no file.
  const config = file ? await loadWebConfig(file) : undefined;
  for (const address of addresses) requireAuthentication(address, config, options['web.allowUnauthenticated'] ?? false);
  return { addresses, allowedHosts: (options['web.allowedHost'] ?? []).map(parseAllowedHost), config };
}

function graceFault(name: string): string | undefined {
  const alert: Alert | undefined = ALERTS.find((known) => known.name === name);
  if (!alert) return 'is not the name of an alert; the runbook lists them, such as AgentGatewayAppDown';
  if (alert.class === 'security') return 'is a security alert, which is always sent at once';
  if (alert.class === 'informational' || alert.trigger.on === 'server') return 'is never sent as a notice';
  return undefined;
}

/** The config's schema cannot do this, since the table of alerts is in a layer above it. */
export function checkGracePeriods({ file, notify }: Config): void {
  for (const name of Object.keys(notify.grace_seconds ?? {})) {
    const fault = graceFault(name);
    if (fault) throw new UsageError(`${file}: ${keyName(['notify', 'grace_seconds', name])} ${fault}`);
  }
}

export async function loadSettings(options: ServeOptions): Promise<Settings> {
  const config = await loadConfig(options['config.file']);
  checkGracePeriods(config);
  await prepareOtlp(config);
  return { config, web: await loadWebSettings(options) };
}
