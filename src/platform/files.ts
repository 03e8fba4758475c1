import { existsSync, type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode } from '../model/errors.ts';

export type Look = Stats | 'gone' | 'unreadable';

export function lookAt(path: string): Look {
  try {
    return statSync(path, { throwIfNoEntry: false }) ?? 'gone';
  } catch (error) {
    return ['ENOTDIR', 'ELOOP'].includes(errorCode(error)) ? 'gone' : 'unreadable';
  }
}

/** Changes whenever the file does. Anyone can set mtime back, but only the kernel sets ctime. */
export function stampOf(look: Look): string {
  return typeof look === 'string' ? look : [look.dev, look.ino, look.size, look.mtimeMs, look.ctimeMs].join();
}

/** Changes when another file takes the path, and not when the file is written. */
export function identityOf(path: string): string | undefined {
  const look = lookAt(path);
  return typeof look === 'string' ? undefined : `${look.dev},${look.ino}`;
}

/** The private file or folder of another user that closes the way to `file`, as a command under sudo leaves one. */
export function foreignOwner(file: string): { path: string; owner: string } | undefined {
  let path = file;
  while (!existsSync(path)) path = dirname(path);
  const [look, uid] = [lookAt(path), process.getuid?.()];
  if (typeof look === 'string' || uid === 0 || look.uid === uid || look.mode & 0o077) return undefined;
  return { path, owner: look.uid === 0 ? 'root' : `user ${look.uid}` };
}

export const TAKE_BACK = 'If a command under sudo left it, take it back with `sudo chown -R "$USER"`.';
