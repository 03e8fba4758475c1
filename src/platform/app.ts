import { errorCode } from '../model/errors.ts';
import { runCommand } from './command.ts';

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

type Presence = { kind: 'present'; pids: number[] } | { kind: 'absent' } | { kind: 'lookup_failed' };

export interface AppHost {
  find(): Promise<Presence>;
  isRunning(pid: number): boolean;
  /** Asks Launch Services to start the app in the background, and tells whether it agreed. */
  launch(): Promise<boolean>;
}

const LAUNCH_TIMEOUT_MS = 15_000;

export function createAppHost(name: string, timeoutMs: number, signal: AbortSignal): AppHost {
  // pgrep reads a regular expression, and without -U it would find another user's copy.
  const pattern = name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lookup = ['pgrep', '-x', '-U', String(process.getuid?.()), pattern];
  return {
    async find() {
      const result = await runCommand(lookup, { timeoutMs, signal });
      if (result.kind !== 'exited' || result.code > 1) return { kind: 'lookup_failed' };
      if (result.code === 1) return { kind: 'absent' };
      return { kind: 'present', pids: (result.output.match(/^\d+$/gm) ?? []).map(Number) };
    },
    isRunning,
    async launch() {
      const result = await runCommand(['open', '-g', '-a', name], { timeoutMs: LAUNCH_TIMEOUT_MS, signal });
      return result.kind === 'exited' && result.code === 0;
    },
  };
}
