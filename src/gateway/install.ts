import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathVariable } from '../config/paths.ts';
import { lookAt, stampOf } from '../platform/files.ts';

export function journalPath(home: string): string {
  return join(home, 'audit', 'audit-000001.jsonl');
}

/** The gateway takes its journal and its checkpoint only with mode 0600 and one link. */
export function isLoose(file: string): boolean {
  const look = lookAt(file);
  return typeof look !== 'string' && ((look.mode & 0o777) !== 0o600 || look.nlink > 1);
}

export function socketPath(home: string): string {
  return pathVariable('SALLYPORT_SOCKET') || join(home, 'sallyport.sock');
}

/** What `sp` needs to find the app. */
export function gatewayEnvironment(home: string): Record<string, string> {
  const socket = pathVariable('SALLYPORT_SOCKET');
  return { SALLYPORT_HOME: home, ...(socket && { SALLYPORT_SOCKET: socket }) };
}

/** Where a program is, given as a path or as a name on PATH. */
export function locate(program: string): string | undefined {
  if (program.includes('/')) return existsSync(program) ? program : undefined;
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

/** `sp version` is the same in every release, so only the file's content shows an update. */
export function watchBinary(sp: string): () => Promise<string | undefined> {
  let known: { stamp: string; digest: string } | undefined;
  return async () => {
    try {
      const path = locate(sp) ?? sp;
      const look = lookAt(path);
      const stamp = stampOf(look);
      if (typeof look !== 'string' && look.isFile() && known?.stamp !== stamp) {
        const hash = createHash('sha256');
        for await (const chunk of createReadStream(path)) hash.update(chunk);
        known = { stamp, digest: hash.digest('hex') };
      }
      return known?.digest;
    } catch {
      return undefined;
    }
  };
}
