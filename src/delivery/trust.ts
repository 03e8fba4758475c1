import { X509Certificate } from 'node:crypto';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { readNamedFile } from '../config/named-file.ts';
import type { NetworkConfig } from '../config/network.ts';
import type { TlsFiles } from '../config/otlp-destinations.ts';
import { errorCode, UsageError } from '../model/errors.ts';

const MAX_PEM_KIB = 1024;

/** Parsing the usual roots costs more than a whole export, so a context is kept until its files change. */
const contexts = new Map<string, { pems: string; context: SecureContext }>();

/** Node takes any text for a list of authorities, and then trusts none of it. */
function readCertificates(key: string, path: string): string {
  const pem = readNamedFile(key, path, MAX_PEM_KIB).trim();
  try {
    return new X509Certificate(pem) && pem;
  } catch {
    throw new UsageError(`${key} must hold certificates in PEM, which start with -----BEGIN CERTIFICATE-----`);
  }
}

/** Whom a call trusts, and who it says that we are. Without one, Node's defaults apply. */
export function secureContextOf({ ca_file }: NetworkConfig, files: TlsFiles = {}): SecureContext | undefined {
  const authority = files.ca ?? (ca_file ? { name: 'network.ca_file', value: ca_file } : undefined);
  if (!authority && !files.cert) return undefined;
  const [ca, cert] = [authority, files.cert].map((file) => file && readCertificates(file.name, file.value));
  const key = files.key && readNamedFile(files.key.name, files.key.value, MAX_PEM_KIB);
  const [name, pems] = [JSON.stringify([ca_file, files]), [ca, cert, key].join()];
  const kept = contexts.get(name);
  if (kept?.pems === pems) return kept.context;
  try {
    // OpenTelemetry's variable names the only authorities, as it does in any SDK.
    const context = createSecureContext({ ca: ca && [...(files.ca ? [] : rootCertificates), ca], cert, key });
    contexts.set(name, { pems, context });
    return context;
  } catch (error) {
    const words = `must hold the key of ${files.cert?.name} in PEM, with no passphrase (${errorCode(error)})`;
    throw new UsageError(`${files.key?.name} ${words}`);
  }
}
