import os from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { runCommand } from './command.ts';

export type Power = 'full' | 'dark' | 'unreadable';

/** What the operating system says of time and power. */
export interface System {
  nowMs(): number;
  /** Seconds since boot. It is the one clock that counts sleep on both macOS and Linux and ignores clock steps. */
  uptime(): number;
  /** The monotonic clock. */
  runningSeconds(): number;
  power(): Promise<Power>;
  /** When the kernel last woke, where it tells. */
  wakeTimeMs(): Promise<number | undefined>;
  wait(ms: number): Promise<void>;
}

export function createSystem(signal: AbortSignal): System {
  const limits = { timeoutMs: 2000, signal };
  // Starting a process is the dearest part of an idle cycle, so a host without pmset is asked only once.
  let hasPmset = true;
  return {
    nowMs: () => Date.now(),
    uptime: () => os.uptime(),
    runningSeconds: () => performance.now() / 1000,
    wait: (ms) => delay(ms, undefined, { signal }),
    async power() {
      if (!hasPmset) return 'unreadable';
      const result = await runCommand(['pmset', '-g', 'systemstate'], limits);
      hasPmset = result.kind !== 'cannot_start' || process.platform === 'darwin';
      const capabilities = result.kind === 'exited' && /Capabilities are:(.*\bCPU\b.*)/.exec(result.output)?.[1];
      if (!capabilities) return 'unreadable';
      return capabilities.includes('Graphics') ? 'full' : 'dark';
    },
    async wakeTimeMs() {
      const result = await runCommand(['sysctl', '-n', 'kern.waketime'], limits);
      const seconds = result.kind === 'exited' ? Number(/\{ sec = (\d+)/.exec(result.output)?.[1]) : 0;
      return seconds > 0 ? seconds * 1000 : undefined;
    },
  };
}
