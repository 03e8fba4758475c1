import { Server as TlsServer } from 'node:tls';
import { attempt, describeError, UsageError, usageError } from '../model/errors.ts';
import { credentialForm, type HttpOptions, listenAddress, loadTls, rereadFlagFile } from './flags.ts';
import { CANARY_PATH, createHttpCanary } from './http-server.ts';
import { createRequestLog, LOG_WINDOW_MS, stderrWriter, type WriteLine } from './request-log.ts';
import { openSecrets } from './secrets.ts';

// Reading the files, unlike watching them, also follows a swapped link or a replaced folder.
const RELOAD_INTERVAL_MS = 1000;

/** Starts the HTTP canary, which logs JSON lines to stderr and runs until SIGINT or SIGTERM. */
export async function startHttpService(options: HttpOptions): Promise<void> {
  const form = credentialForm(options);
  const { secrets, reload: reloadSecrets } = openSecrets(options, process.env);
  let tls = await loadTls(options);
  const address = listenAddress(options, tls !== undefined);

  const write = stderrWriter();
  // A broken log must not hold up a revocation.
  const notice: WriteLine = (...line) => attempt(() => write(...line));
  const requests = createRequestLog(write);
  const app = createHttpCanary({ secrets, form, tls, log: requests.record });

  async function renewCertificate(): Promise<void> {
    const pair = await loadTls(options, rereadFlagFile, tls);
    if (!pair || pair === tls || !(app.server instanceof TlsServer)) return;
    app.server.setSecureContext(pair);
    tls = pair;
    notice('info', 'certificate loaded');
  }

  let warned = new Set<string>();
  /** A warning is logged when it first applies, and again whenever a person asks for a reload. */
  async function reload(asked: boolean): Promise<void> {
    const { changed, warnings } = reloadSecrets();
    if (changed || asked) notice('info', 'secrets loaded', { clients: [...secrets.keys()] });
    await renewCertificate().catch((error) =>
      warnings.push(`${usageError(error).message}; keeping the old certificate`),
    );
    for (const warning of warnings) if (asked || !warned.has(warning)) notice('warn', warning);
    warned = new Set(warnings);
  }

  process.on('SIGHUP', () => void reload(true));
  await reload(false);
  await app.listen(address).catch((error) => {
    throw new UsageError(`cannot listen on ${options.listenAddress}: ${describeError(error)}`);
  });
  setInterval(() => void reload(false), RELOAD_INTERVAL_MS).unref();
  setInterval(requests.endWindow, LOG_WINDOW_MS).unref();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void app.close().then(requests.endWindow));
  notice('info', 'listening', { url: `${app.listeningOrigin}${CANARY_PATH}` });
}
