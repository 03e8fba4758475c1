import { spawnSync } from 'node:child_process';
import { hostname } from 'node:os';
import { UsageError } from '../model/errors.ts';

export const NAME_SOURCES = ['hostname', 'serial'] as const;

function outputOf(program: string, ...args: string[]): string {
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  return spawnSync(program, args, { env, encoding: 'utf8', timeout: 5000 }).stdout?.trim() ?? '';
}

/** There is no fallback, since a laptop that changes its name passes for a new one. */
export function machineName(source: (typeof NAME_SOURCES)[number]): string {
  const readers = {
    // What `hostname` prints on a Mac changes with the network that it joins.
    hostname: () => (process.platform === 'darwin' ? outputOf('scutil', '--get', 'LocalHostName') : hostname()),
    serial: () =>
      /"IOPlatformSerialNumber" = "(.+)"/.exec(outputOf('ioreg', '-rd1', '-c', 'IOPlatformExpertDevice'))?.[1],
  };
  const name = readers[source]();
  if (name) return name;
  throw new UsageError(`otlp.instance_from: this machine does not tell its ${source}; set otlp.instance instead`);
}
