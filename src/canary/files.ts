import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeError, errorCode, UsageError } from '../model/errors.ts';

/** Reads the file that a flag names. The error names only the flag, in case a secret was typed in place of the path. */
export function readFlagFile(flag: string, path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UsageError(`cannot read ${flag}: ${describeError(error)}`, { cause: error });
  }
}

/** As `readFlagFile`, for a running service, which a pipe with no writer would hang. */
export function rereadFlagFile(flag: string, path: string): string {
  let isFile: boolean;
  try {
    isFile = statSync(path).isFile();
  } catch (error) {
    throw new UsageError(`cannot read ${flag}: ${describeError(error)}`, { cause: error });
  }
  if (!isFile) throw new UsageError(`${flag} is not a regular file`);
  return readFlagFile(flag, path);
}

export const isMissing = (error: unknown): boolean => ['ENOENT', 'ENOTDIR'].includes(errorCode(error));

/** The folder that stands for `/` in an installer's paths, with no final slash. */
export function parsePrefix(folder = '/'): string {
  const prefix = resolve(folder).replace(/\/$/, '');
  // The path is read by sshd_config, a key option, a unit and a shell, and no quoting suits them all.
  if (!/^[\w./-]*$/.test(prefix)) throw new UsageError('--prefix may hold only letters, digits and . _ - /');
  return prefix;
}
