import { appendFileSync, chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, errorCode, UsageError } from '../model/errors.ts';

/** Node's recursive mkdir never returns below a folder that reports ENOENT for every new name, as /proc does. */
function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

/** Makes sure that the state folder is there and can be read. If it cannot be written, findings are held in memory. */
export function prepareFolder(path: string): void {
  try {
    makeFolder(path);
    // A folder that holds other things may be meant to be open, so only an empty one is closed.
    if (readdirSync(path).length === 0) chmodSync(path, 0o700);
  } catch (error) {
    if (errorCode(error) !== 'ENOSPC')
      throw new UsageError(`cannot use the state folder ${path}: ${describeError(error)}`);
  }
}

/** Makes an empty private file if there is none. SQLite would make it readable by all. */
export function touch(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  appendFileSync(path, '', { mode: 0o600 });
}
