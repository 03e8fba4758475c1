/** A fault that the user can mend. Its message is printed as one line, so it never quotes a secret or a URL. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** The system's code for an error, such as `ENOENT`. Unlike the message, it cannot carry outside text. */
export function errorCode(error: unknown): string {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  return typeof code === 'string' && /^[A-Z][A-Z0-9_]{1,63}$/.test(code) ? code : 'UNKNOWN';
}

const SYSTEM_ERRORS: Record<string, string> = {
  EACCES: 'permission denied',
  EADDRINUSE: 'the address is already in use',
  EADDRNOTAVAIL: 'this machine has no such address',
  EEXIST: 'a file is in the way',
  EFBIG: 'the file size limit is reached',
  EISDIR: 'it is a folder',
  ENOENT: 'no such file or folder',
  ENOSPC: 'the disk is full',
  ENOTDIR: 'part of the path is not a folder',
  ENOTFOUND: 'no such host',
  EPERM: 'the operation is not permitted',
  EROFS: 'the file system is read-only',
};

/** Words for a system error, without its message. */
export function describeError(error: unknown): string {
  const code = errorCode(error);
  return code in SYSTEM_ERRORS ? `${SYSTEM_ERRORS[code]} (${code})` : `error ${code}`;
}
