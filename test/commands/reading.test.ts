import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openStore } from '../record/support.ts';
import { measured } from '../support/events.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';

const stamps = ({ stateDir }) => readdirSync(stateDir).map((name) => [name, statSync(join(stateDir, name)).ctimeMs]);

test('status exits as check does, and 4 while nothing is fresh', async () => {
  const world = await startWorld();
  expect(await world.status()).toMatchObject({ code: 4, app: 'unknown', fresh: false, incidents: [] });
  expect([await world.history(), existsSync(world.stateDir)]).toEqual([{ runs: [], incidents: [] }, false]);
  await world.check();
  expect(await world.status()).toMatchObject({ code: 0, app: 'ready', vault: 'locked', audit: 'verified' });

  const later = { env: { NODE_OPTIONS: '--import=data:text/javascript,{const{now}=Date;Date.now=()=>now()+200000}' } };
  expect(await world.cli(['status'], later)).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(/Vault +unknown/),
  });
  await world.gateway.kill();
  await world.check();
  expect(await world.cli(['status'], later)).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Next: Open the app'),
  });
  await world.gateway.start();
  await world.gateway.vault('quarantine');
  await world.check();
  const incidents = [{ id: expect.stringMatching(/^[0-9a-f]{12}$/), kind: 'vault_quarantined' }];
  expect(await world.status()).toMatchObject({ code: 3, incidents });
});

test('reading causes no call and no write', async () => {
  const world = await startCanaryWorld({ unattended: { interval_seconds: 3600 } });
  const { report } = await world.credentialed();
  const exporter = await world.serve();
  await expect.poll(exporter.states).toMatchObject({ audit: 'verified' });
  // The results show before their write has ended, and the next answer comes after it.
  await exporter.text('/');
  const before = [stamps(world), await world.gateway.vault()];
  const commands = [['status'], ['history'], ['history', report.run_id], ['history', '--since=1h']];
  const outputs = await Promise.all(commands.map((command) => world.cli(command)));
  for (const path of ['/', '/metrics']) await exporter.text(path);
  expect([stamps(world), await world.gateway.vault()]).toEqual(before);
  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(outputs[1].stdout).toMatch(new RegExp(`${report.run_id} +credentialed +none`));
  expect(outputs[2].stdout).toContain(world.canaryLog[0].request_id);
});

test('history names a run or an age that it does not know, and filters by age', async () => {
  const world = await startWorld();
  await world.check();
  for (const args of [['hc-none'], ['--since=90']])
    expect(await world.cli(['history', ...args])).toMatchObject({
      code: 64,
      stderr: expect.stringMatching(/^error: .*\n$/),
    });
  openStore(world.stateDir).add(measured(undefined, { timeMs: Date.now() - 2 * 86_400_000 }));
  expect([(await world.history('--since=3d')).runs.length, (await world.history('--since=1d')).runs.length]).toEqual([
    2, 1,
  ]);
});
