import type * as z from 'zod';
import { UsageError } from '../model/errors.ts';
import { isLoopback } from './address.ts';
import { filePath, section, url } from './fields.ts';
import { readNamedFile } from './paths.ts';

export const networkSection = section({
  proxy: url('anywhere').optional().describe('The proxy for HTTPS calls. Default: HTTPS_PROXY, except for NO_PROXY.'),
  proxy_file: filePath.optional().describe("In place of proxy, a file that holds the proxy's URL with its password."),
  ca_file: filePath.optional().describe('PEM file of the authorities that are trusted besides the usual roots.'),
}).refine(({ proxy, proxy_file }) => !(proxy && proxy_file), 'takes proxy or proxy_file, and not both');
export type NetworkConfig = z.output<typeof networkSection>;

/** As in curl, the lower-case name comes first. */
export function proxyVariable(name: 'HTTPS_PROXY' | 'NO_PROXY'): string | undefined {
  return (process.env[name.toLowerCase()] || process.env[name])?.trim() || undefined;
}

/** As in curl, a name covers its subdomains, with or without a leading dot. */
function isExempt({ hostname, port }: URL): boolean {
  return (proxyVariable('NO_PROXY')?.match(/[^\s,]+/g) ?? []).some((entry) => {
    const suffix = `.${entry.toLowerCase().replace(/^\*?\./, '')}`;
    return entry === '*' || [`.${hostname}`, `.${hostname}:${port || 443}`].some((name) => name.endsWith(suffix));
  });
}

/** The proxy that is set, if any. It may hold a password. */
export function readProxy({ proxy, proxy_file }: NetworkConfig): URL | undefined {
  const text = proxy_file
    ? readNamedFile('network.proxy_file', proxy_file).trim()
    : (proxy ?? proxyVariable('HTTPS_PROXY'));
  if (text === undefined) return undefined;
  const parsed = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (parsed && /^https?:$/.test(parsed.protocol)) return parsed;
  throw new UsageError(`${proxy_file ? 'network.proxy_file' : 'HTTPS_PROXY'} must hold an http:// or https:// URL`);
}

export function goesDirect(target: URL): boolean {
  return target.protocol !== 'https:' || isLoopback(target.hostname) || isExempt(target);
}
