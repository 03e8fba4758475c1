import { readFileSync } from 'node:fs';
import { describeError, UsageError } from '../model/errors.ts';

/** Reads the file that a flag names. The error names only the flag, in case a secret was typed in place of the path. */
export function readFlagFile(flag: string, path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UsageError(`cannot read ${flag}: ${describeError(error)}`);
  }
}
