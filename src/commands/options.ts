import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Flags that every command takes. Commander keeps the dots in their names. */
export interface CommonOptions {
  'config.file'?: string;
}

export interface ServeOptions extends CommonOptions {
  'web.listenAddress'?: string[];
  'web.allowedHost'?: string[];
  'web.config.file'?: string;
  'web.allowUnauthenticated'?: boolean;
  'config.check'?: boolean;
  'log.level'?: string;
}

export const DEFAULT_LISTEN_ADDRESS = '127.0.0.1:19587';

/** A path in the installed package. Bundled, this module is a file in dist/. */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export function stdout(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function stderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** A folder that goes when the process does. */
export function scratchFolder(prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
