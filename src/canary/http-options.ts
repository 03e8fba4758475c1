import { type Address, isLoopback, parseAddress } from '../config/address.ts';
import { UsageError } from '../model/errors.ts';
import type { TlsFiles } from './certificate.ts';
import type { CredentialForm } from './credential.ts';
import type { SecretSources } from './secrets.ts';

export interface HttpOptions extends SecretSources, TlsFiles {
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
