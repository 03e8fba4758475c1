import { BlockList, isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import pino from 'pino';
import { describeError, UsageError } from '../model/errors.ts';
import { readFlagFile } from './files.ts';
import { CANARY_PATH, createHttpCanary, type HttpCanaryOptions } from './http-server.ts';
import { loadSecret } from './secret.ts';

export interface HttpServiceOptions {
  listenAddress: string;
  secretFile?: string;
  tlsCert?: string;
  tlsKey?: string;
  behindProxy?: boolean;
}

const SHORT_SECRET_LENGTH = 16;

function parseAddress(address: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(address) ?? [];
  const host = plain === 'localhost' ? '127.0.0.1' : (bracketed ?? plain ?? '');
  if (!isIP(host) || Number(port) > 65_535) {
    throw new UsageError('--listen-address must be an IP address and a port, such as 127.0.0.1:19588 or [::]:8443');
  }
  return { host, port: Number(port) };
}

function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

function loadTls({ tlsCert, tlsKey }: HttpServiceOptions): HttpCanaryOptions['tls'] {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) throw new UsageError('give both --tls-cert and --tls-key');
  const tls = { cert: readFlagFile('--tls-cert', tlsCert), key: readFlagFile('--tls-key', tlsKey) };
  const problem = '--tls-cert and --tls-key must be a PEM certificate and its unencrypted key';
  // Node takes an empty file for "none", and would then fail every handshake.
  if (!tls.cert || !tls.key) throw new UsageError(`${problem}: a file is empty`);
  try {
    createSecureContext(tls);
  } catch (error) {
    throw new UsageError(`${problem}: ${describeError(error)}`);
  }
  return tls;
}

/** Starts the HTTP canary, which logs JSON lines to stderr and runs until SIGINT or SIGTERM. */
export async function startHttpService(options: HttpServiceOptions): Promise<void> {
  const secret = loadSecret(options.secretFile, process.env);
  const address = parseAddress(options.listenAddress);
  const tls = loadTls(options);
  if (!tls && !options.behindProxy && !isLoopback(address.host)) {
    throw new UsageError('off loopback the secret needs TLS: give --tls-cert and --tls-key, or --behind-proxy');
  }

  const logger = pino(
    { base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    // Synchronous, so that an id is in the log before the client has it.
    pino.destination({ dest: process.stderr.fd, sync: true }),
  );
  const app = createHttpCanary({ secret, tls, log: (entry) => logger.info(entry, 'request') });
  try {
    await app.listen(address);
  } catch (error) {
    throw new UsageError(`cannot listen on ${options.listenAddress}: ${describeError(error)}`);
  }
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void app.close());
  if (secret.length < SHORT_SECRET_LENGTH) logger.warn('the secret is short enough to guess; see --generate-secret');
  logger.info({ url: `${app.listeningOrigin}${CANARY_PATH}` }, 'listening');
}
