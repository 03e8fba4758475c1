import { readProxy } from '../config/network.ts';
import { readWebhookUrl } from '../config/notify.ts';
import { destinationsOf } from '../config/otlp-destinations.ts';
import { readHeaders } from '../config/otlp-headers.ts';
import { secureContextOf } from '../delivery/trust.ts';
import { UsageError } from '../model/errors.ts';
import { type Exporter, startExporter } from './exporter.ts';
import { type ServeOptions, stderr, stdout } from './options.ts';
import { loadSettings } from './settings.ts';

export async function serve(options: ServeOptions): Promise<void> {
  if (options['config.check']) {
    const { config } = await loadSettings(options);
    // A running serve only reports a fault in these files, since the checks must go on.
    if (config.otlp.headers_file) readHeaders(config.otlp.headers_file);
    if (config.network.proxy_file) readProxy(config.network);
    for (const tls of [{}, ...destinationsOf(config).map((to) => to.tls)]) secureContextOf(config.network, tls);
    const webhook = config.notify.webhook_url_file && readWebhookUrl(config.notify.webhook_url_file);
    if (webhook && 'fault' in webhook) throw new UsageError(webhook.fault);
    for (const warning of config.warnings) stderr(`warning: ${warning}`);
    return stdout(config.file ? `${config.file} is valid` : 'There is no config file, so the defaults apply');
  }
  let exporter: Exporter | undefined;
  process.on('SIGHUP', () => exporter?.reload());
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.on(signal, () => {
      exporter?.stop();
      process.exit(0);
    });
  }
  exporter = await startExporter(options);
}
