import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, errorCode, UsageError } from '../model/errors.ts';
import { readFlagFile } from './files.ts';

const SECRET_VARIABLE = 'AGENT_GATEWAY_CANARY_SECRET';

/** 256 random bits. The prefix keeps the secret from ever passing for a request id, which reports may quote. */
export const generateSecret = (): string => `canary_${randomBytes(32).toString('base64url')}`;

/** Writes a new secret that only its owner can read, and never over an existing file. */
export function writeNewSecret(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, `${generateSecret()}\n`, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (errorCode(error) === 'EEXIST')
      throw new UsageError('--secret-file exists and was kept; delete it first to rotate the secret');
    throw new UsageError(`cannot create --secret-file: ${describeError(error)}`);
  }
}

/** The secret in `file`, or else in the environment. */
export function loadSecret(file: string | undefined, env: NodeJS.ProcessEnv): string {
  const text = file === undefined ? env[SECRET_VARIABLE] : readFlagFile('--secret-file', file);
  if (text === undefined) throw new UsageError(`no secret: give --secret-file or set ${SECRET_VARIABLE}`);
  // trim() takes a byte order mark too.
  const secret = text.trim();
  if (!/^[!-~]+$/.test(secret)) {
    const source = file === undefined ? SECRET_VARIABLE : '--secret-file';
    throw new UsageError(`${source} must hold the secret alone: one line of printable ASCII with no spaces`);
  }
  return secret;
}
