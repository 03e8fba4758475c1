import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { stringify } from 'yaml';
import { freePort, start, tempDir } from './system.ts';

/** A real Prometheus on loopback. `storage` is the flag that names its data folder, which differs in agent mode. */
export async function startPrometheus(config, { flags = [], storage = '--storage.tsdb.path', dir = tempDir() } = {}) {
  writeFileSync(join(dir, 'prometheus.yml'), stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const running = start('prometheus', [
    `--config.file=${join(dir, 'prometheus.yml')}`,
    `${storage}=${join(dir, 'data')}`,
    `--web.listen-address=${address}`,
    ...flags,
  ]);
  const url = `http://${address}`;
  await vi.waitFor(
    async () => {
      if (!(await fetch(`${url}/-/ready`)).ok) throw new Error(`Prometheus is not ready: ${running.stderr}`);
    },
    { timeout: 60_000, interval: 100 },
  );
  const api = async (path, params) => {
    const reply = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(params)}`)).json();
    if (reply.status !== 'success') throw new Error(reply.error);
    return reply.data;
  };
  return { url, address, running, api, query: async (query) => (await api('query', { query })).result };
}
