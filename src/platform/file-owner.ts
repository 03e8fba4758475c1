import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { lookAt } from './file-stamp.ts';

/** The private file or folder of another user that closes the way to `file`, as a command under sudo leaves one. */
export function foreignOwner(file: string): { path: string; owner: string } | undefined {
  let path = file;
  while (!existsSync(path)) path = dirname(path);
  const [look, uid] = [lookAt(path), process.getuid?.()];
  if (typeof look === 'string' || uid === 0 || look.uid === uid || look.mode & 0o077) return undefined;
  return { path, owner: look.uid === 0 ? 'root' : `user ${look.uid}` };
}

export const TAKE_BACK = 'If a command under sudo left it, take it back with `sudo chown -R "$USER"`.';
