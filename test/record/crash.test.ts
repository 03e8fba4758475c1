import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { buildSync } from 'esbuild';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RecordStore } from '../../src/record/store.ts';
import { BIN, ROOT, start, tempDir } from '../support/system.ts';
import { startWorld } from '../support/world.ts';

const moments = (count, max) => fc.sample(fc.noBias(fc.nat(max)), { seed: 9, numRuns: count });

test('60 kills of two competing writers lose no incident and damage no file', async () => {
  const [folder, writer] = [tempDir(), join(ROOT, 'node_modules/.cache/record-writer.cjs')];
  buildSync({
    entryPoints: ['test/record/writer.ts'],
    outfile: writer,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
    external: ['@photostructure/sqlite'],
  });
  const waits = moments(60, 15);
  const reported = [];
  async function killer() {
    for (let wait = waits.pop(); wait !== undefined; wait = waits.pop()) {
      const running = start(process.execPath, [writer, folder, String(waits.length)]);
      await once(running.child.stdout, 'data');
      await delay(wait);
      const { signal, stdout } = await running.stop('SIGKILL');
      expect(signal).toBe('SIGKILL');
      reported.push(...stdout.trim().split('\n'));
    }
  }
  await Promise.all([killer(), killer()]);

  const store = new RecordStore(folder, { nowMs: Date.now, busyMs: 1000 });
  const stored = new Map(store.history.incidents().map((incident) => [incident.target_alias, incident]));
  expect(reported.length).toBeGreaterThanOrEqual(60);
  expect(reported.filter((cause) => !stored.has(cause))).toEqual([]);
  // No transaction was stored in part: every incident has its report.
  expect([...stored.values()].filter(({ run_id }) => !store.history.run(run_id))).toEqual([]);
  expect(store.history.reviews().filter(({ type }) => type !== 'accepted')).toEqual([]);
  store.close();
});

test('kills of the whole exporter lose no incident and blame no honest journal', async () => {
  const world = await startWorld({ unattended: { interval_seconds: 0.1 } });
  await world.gateway.vault('quarantine');
  for (const wait of moments(10, 250)) {
    const running = start(process.execPath, [BIN, world.flag, '--web.listen-address=127.0.0.1:0'], { env: world.env });
    await once(running.child.stderr, 'data');
    await Promise.all([delay(wait), world.gateway.addRows(20)]);
    await running.stop('SIGKILL');
  }
  await world.check();
  await world.gateway.vault('lock');
  expect((await world.check()).report).toMatchObject({ audit: 'verified', incidents: ['vault_quarantined'] });
});
