import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Address, isLoopback, parseAddress } from '../config/address.ts';
import { readNamedFile } from '../config/paths.ts';
import { type TlsSettings, tlsFault } from '../config/tls.ts';
import { explained, UsageError } from '../model/errors.ts';
import type { CredentialForm } from './http-server.ts';

/** Reads the file that a flag names. The error names only the flag, in case a secret was typed in place of the path. */
export function readFlagFile(flag: string, path: string): string {
  return explained(`cannot read ${flag}`, () => readFileSync(path, 'utf8'));
}

/** As `readFlagFile`, for a running service, which a pipe with no writer would hang. */
export const rereadFlagFile = (flag: string, path: string): string => readNamedFile(flag, path, 1024);

/** The folder that stands for `/` in an installer's paths, with no final slash. */
export function parsePrefix(folder = '/'): string {
  const prefix = resolve(folder).replace(/\/$/, '');
  // The path is read by sshd_config, a key option, a unit and a shell, and no quoting suits them all.
  if (!/^[\w./-]*$/.test(prefix)) throw new UsageError('--prefix may hold only letters, digits and . _ - /');
  return prefix;
}

export interface HttpOptions {
  secretFile?: string[];
  secretDir?: string;
  tlsCert?: string;
  tlsKey?: string;
  listenAddress: string;
  behindProxy?: boolean;
  header?: string;
  basic?: boolean;
}

// HTTP and the exporter fill these in themselves.
const RESERVED_HEADER = /^(host|connection|content-(length|type)|transfer-encoding|x-agent-gateway-(run|probe))$/i;

export function credentialForm({ header, basic }: HttpOptions): CredentialForm {
  if (header === undefined) return { kind: basic ? 'basic' : 'bearer' };
  if (!/^\w[\w.-]*$/.test(header)) throw new UsageError("--header must be a header's name alone, such as X-Api-Key");
  if (RESERVED_HEADER.test(header)) throw new UsageError('--header names a header that cannot carry a secret');
  return { kind: 'header', name: header };
}

export function listenAddress(options: HttpOptions, servesTls: boolean): Address {
  const address = parseAddress('--listen-address', options.listenAddress);
  if (!servesTls && !options.behindProxy && !isLoopback(address.host)) {
    throw new UsageError('off loopback the secret needs TLS: give --tls-cert and --tls-key, or --behind-proxy');
  }
  return address;
}

/** The pair that the flags name, if they name one. One that equals `tried` is spared the costly trial handshake. */
export async function loadTls(
  { tlsCert, tlsKey }: Pick<HttpOptions, 'tlsCert' | 'tlsKey'>,
  read = readFlagFile,
  tried?: TlsSettings,
): Promise<TlsSettings | undefined> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) throw new UsageError('give both --tls-cert and --tls-key');
  const pair = { cert: read('--tls-cert', tlsCert), key: read('--tls-key', tlsKey) };
  if (isDeepStrictEqual(pair, tried)) return tried;
  const fault = await tlsFault(pair);
  if (fault)
    throw new UsageError(`--tls-cert and --tls-key must be a PEM certificate and its unencrypted key: ${fault}`);
  return pair;
}
