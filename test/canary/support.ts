import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { BIN, start, tempDir } from '../support/system.ts';

export function secretFile(content) {
  const file = join(tempDir(), 'secret');
  writeFileSync(file, content);
  return file;
}

/** The real `canary http` process on a free loopback port. */
export async function startHttpCanary(flags, env = {}) {
  const args = [BIN, 'canary', 'http', '--listen-address=127.0.0.1:0', ...flags];
  const running = start(process.execPath, args, { env });
  const entries = () =>
    running.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const url = await vi.waitFor(() => entries().find(({ msg }) => msg === 'listening').url, { timeout: 30_000 });
  return { url, entries, stop: running.stop, requests: () => entries().filter(({ msg }) => msg === 'request') };
}
