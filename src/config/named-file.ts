import { readFileSync, statSync } from 'node:fs';
import { describeError, UsageError } from '../model/errors.ts';

/**
 * The text of a file that a config key or a variable names. Such a file is read at each use, so a new token or
 * certificate needs no restart. No message quotes it or its path, since either may be a secret in the wrong place.
 */
export function readNamedFile(key: string, path: string, maxKiB = 4): string {
  try {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= maxKiB * 1024) return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UsageError(`${key} cannot be read: ${describeError(error)}`);
  }
  throw new UsageError(`${key} must be a file of at most ${maxKiB} KiB`);
}
