import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startReceiver } from '../notify/support.ts';
import { startCollector } from '../support/collector.ts';
import { tempDir } from '../support/system.ts';
import { startWorld } from '../support/world.ts';
import { openStore } from './support.ts';

// Release 0.3.0 wrote this folder while its webhook and its collector were down. The JSON is what it read back.
const FOLDER = 'test/fixtures/state-3';
const STORED = JSON.parse(readFileSync(`${FOLDER}.json`, 'utf8'));

test('a record in format 3 opens whole', () => {
  const folder = tempDir();
  cpSync(FOLDER, folder, { recursive: true });
  const store = openStore(folder);
  const { history } = store;
  expect(store.read()).toMatchObject(STORED.state);
  expect([[...history.runs()], history.incidents()]).toEqual([STORED.history.runs, STORED.history.incidents]);
  expect([history.timeline(), history.reviews()]).toEqual([STORED.timeline, STORED.reviews]);
});

test('its witness, incident and pin still hold, and the notices and events that wait in it are still sent', async () => {
  const [receiver, collector] = await Promise.all([startReceiver(), startCollector()]);
  const world = await startWorld({
    gateway: { checkpoint: false },
    checks: { ssh_canary: { target_alias: 'other' } },
    history: { keep_days: 36_500 },
    notify: { webhook_url_file: receiver.file },
    otlp: { endpoint: collector.url },
  });
  await world.gateway.kill();
  cpSync(FOLDER, world.stateDir, { recursive: true });
  writeFileSync(world.gateway.journal, readFileSync(`${FOLDER}.jsonl`));
  const serve = await world.serve();
  await expect
    .poll(() => receiver.bodies.map(({ status, commonLabels }) => `${status} ${commonLabels.kind}`))
    .toEqual(
      expect.arrayContaining(['firing vault_quarantined', 'firing vault_bypassed', 'resolved vault_quarantined']),
    );
  await expect.poll(() => collector.events('accepted')).toHaveLength(1);
  await expect.poll(serve.states).toMatchObject({ audit: 'verified', ssh: 'review-required' });
  writeFileSync(world.gateway.journal, readFileSync('test/fixtures/valid.jsonl'));
  await expect.poll(serve.states).toMatchObject({ audit: 'broken' });
});
