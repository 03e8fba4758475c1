import { createPrivateKey, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { duplexPair } from 'node:stream';
import { connect, createServer, type SecureVersion } from 'node:tls';
import { attempt, errorCode } from '../model/errors.ts';

/** A server's side of TLS, as PEM text. */
export interface TlsSettings {
  cert: string;
  key: string;
  /** The authorities that client certificates must come from. */
  ca?: string;
  minVersion?: SecureVersion;
  maxVersion?: SecureVersion;
}

function pairFault({ cert, key }: TlsSettings): string | undefined {
  if (!cert.trim()) return 'the certificate is empty';
  if (!key.trim()) return 'the key is empty';
  const certificate = attempt(() => new X509Certificate(cert));
  if (!certificate) return 'the certificate is not a PEM certificate';
  const privateKey = attempt(() => createPrivateKey({ key, passphrase: '' }));
  if (!privateKey) return key.includes('ENCRYPTED') ? 'the key has a passphrase' : 'the key is not a PEM private key';
  // OpenSSL keeps one slot for each type of key, so by itself it takes an EC certificate with an RSA key.
  if (!certificate.checkPrivateKey(privateKey)) return 'the key does not belong to the first certificate';
  return undefined;
}

/** Node skips what it cannot read in a CA file, and would then turn every client away. */
function authorityFault(ca: string): string | undefined {
  const blocks = ca.match(/-----BEGIN [A-Z0-9 ]*CERTIFICATE-----[^-]*-----END [A-Z0-9 ]*CERTIFICATE-----/g) ?? [];
  const certificates = attempt(() => blocks.map((block) => new X509Certificate(block)));
  if (!certificates?.length) return 'the client CA is not a list of PEM certificates';
  const roots = certificates.filter(({ issuer, subject }) => issuer === subject);
  if (roots.length === 0) return 'the client CA lacks the root certificate of its chain';
  if (roots.every(({ validTo }) => Date.parse(validTo) < Date.now())) return 'the client CA has expired';
  return undefined;
}

/** Runs in memory, and opens no socket. */
async function handshake(settings: TlsSettings): Promise<void> {
  const server = createServer(settings);
  const [serverEnd, clientEnd] = duplexPair();
  server.emit('connection', serverEnd);
  // Whom a client trusts is its own affair.
  const client = connect({ socket: clientEnd, rejectUnauthorized: false });
  server.on('tlsClientError', (error) => client.destroy(error));
  try {
    await once(client, 'secureConnect');
  } finally {
    client.destroy();
    serverEnd.destroy();
  }
}

/**
 * Why a server with these settings could never complete a handshake, in words that quote none of them.
 * A certificate past its date passes, because a client may be set to accept it.
 */
export async function tlsFault(settings: TlsSettings): Promise<string | undefined> {
  const { ca, minVersion, maxVersion } = settings;
  if (minVersion && maxVersion && minVersion > maxVersion) return 'the lowest TLS version is above the highest';
  const fault = pairFault(settings) ?? (ca === undefined ? undefined : authorityFault(ca));
  if (fault) return fault;
  try {
    await handshake(settings);
    return undefined;
  } catch (error) {
    return `a trial handshake failed (${errorCode(error)}); use a whole PEM chain, with a P-256 key or an RSA key of 2048 bits or more`;
  }
}
