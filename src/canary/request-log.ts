import { writeSync } from 'node:fs';
import { attempt } from '../model/errors.ts';
import type { HttpCanaryLogEntry } from './http-server.ts';

/** Writes one JSON line in full, or throws. */
export type WriteLine = (level: 'info' | 'warn', msg: string, fields?: object) => void;

/**
 * A log with no buffer. A logging library would queue, retry or drop a line that cannot be written, and the canary
 * must know before it answers. `write` gives the number of bytes that it took.
 */
export function lineWriter(write: (bytes: Buffer) => number): WriteLine {
  let torn = false;
  return (level, msg, fields) => {
    const line = JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg });
    // A disk that fills leaves part of a line, which must not spoil the next.
    let rest = Buffer.from(`${torn ? '\n' : ''}${line}\n`);
    while (rest.length > 0) {
      rest = rest.subarray(write(rest));
      torn = rest.length > 0;
    }
  };
}

/** Opening `process.stderr` makes a pipe non-blocking, so a full one fails the write and does not hang the service. */
export const stderrWriter = (): WriteLine => lineWriter((bytes) => writeSync(process.stderr.fd, bytes));

export const LOG_WINDOW_MS = 10_000;

// Lines in a window for each kind of refusal. A run's limit also covers an address's requests that name no run.
const PER_RUN = 20;
const PER_ADDRESS = 60;
const PER_KIND = 120;

interface RequestLog {
  /** Throws if the line was due and could not be written. */
  record(entry: HttpCanaryLogEntry, remoteAddress: string): void;
  /** Logs how many requests got no line, and renews the limits. */
  endWindow(): void;
}

/**
 * Logs every accepted request, and limits the lines for refused ones. The limits nest, so that a flood silences only
 * the refusals that it cannot be told from. Only a written line adds a counter, which bounds their number.
 */
export function createRequestLog(write: WriteLine): RequestLog {
  const lines = new Map<string, number>();
  let omitted: Record<string, number> = {};
  const omit = (reason: string): void => {
    omitted[reason] = (omitted[reason] ?? 0) + 1;
  };

  function admit({ reason, run_id, probe }: HttpCanaryLogEntry, address: string): boolean {
    const kind = [reason, run_id !== undefined, probe].join();
    const limits = [
      { key: kind, limit: PER_KIND },
      { key: `${kind} ${address}`, limit: PER_ADDRESS },
      { key: `${kind} ${address} ${run_id}`, limit: PER_RUN },
    ];
    if (limits.some(({ key, limit }) => (lines.get(key) ?? 0) >= limit)) return false;
    for (const { key } of limits) lines.set(key, (lines.get(key) ?? 0) + 1);
    return true;
  }

  return {
    record(entry, remoteAddress) {
      try {
        if (entry.reason === 'accepted' || admit(entry, remoteAddress)) write('info', 'request', entry);
        else omit(entry.reason);
      } catch (error) {
        omit('log_failed');
        throw error;
      }
    },
    endWindow() {
      lines.clear();
      const count = Object.values(omitted).reduce((sum, part) => sum + part, 0);
      if (count === 0) return;
      // If this fails, the counts wait for a window in which the log works.
      attempt(() => {
        write('warn', 'requests left out of the log', { omitted: count, reasons: omitted });
        omitted = {};
      });
    },
  };
}
