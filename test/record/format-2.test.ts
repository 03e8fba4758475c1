import { hash } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findReading } from '../../src/model/record.ts';
import { receiptDigest } from '../../src/model/result.ts';
import { ServeLock } from '../../src/record/folder.ts';
import { Sqlite } from '../../src/record/sqlite.ts';
import { startReceiver } from '../notify/support.ts';
import { startCollector } from '../support/collector.ts';
import { fillDisk } from '../support/disk.ts';
import { tempDir } from '../support/system.ts';
import { startWorld } from '../support/world.ts';
import { edit, openKinds, openStore, PAGE_BYTES, runIds } from './support.ts';

// Release 0.2.0 wrote this folder while its webhook and its collector were down. The JSON is what it read back.
const FOLDER = 'test/fixtures/state-2';
const STORED = JSON.parse(readFileSync(`${FOLDER}.json`, 'utf8'));

/** A stopped gateway with the fixture's journal, and the fixture as the state folder. */
async function restoredWorld(changes = {}) {
  const world = await startWorld({
    gateway: { checkpoint: false },
    checks: { ssh_canary: { target_alias: 'canary-ssh' } },
    history: { keep_days: 36_500 },
    ...changes,
  });
  await world.gateway.kill();
  cpSync(FOLDER, world.stateDir, { recursive: true });
  writeFileSync(world.gateway.journal, readFileSync(`${FOLDER}.jsonl`));
  return world;
}

test('a record in format 2 opens whole, even if the first try fails, and is migrated once', () => {
  const folder = tempDir();
  cpSync(FOLDER, folder, { recursive: true });
  for (const fails of [true, false, false]) {
    const mend = fillDisk(() => fails);
    const store = openStore(folder);
    expect([store.save(), store.file.format]).toEqual(fails ? [false, 2] : [true, 3]);
    mend();
  }
  const { history } = openStore(folder);
  const { identity, baseline, pins, status, incidents, schedule, receipts } = STORED.state;
  expect(openStore(folder).read()).toMatchObject({
    identity,
    baseline,
    pins: pins.list,
    readings: status,
    incidents: { open: incidents.open },
    gateway: { version: schedule.seen, hosts_named: schedule.hosts_named },
  });
  const asBefore = (checks) =>
    Object.fromEntries(Object.entries(checks).map(([check, was]) => [check, [was.state, was.severity]]));
  expect(history.timeline().map((segment) => ({ ...segment, checks: asBefore(segment.checks) }))).toEqual(
    STORED.timeline,
  );
  expect(history.timeline().at(-1).checks).toMatchObject({
    http: { proof: 'proved' },
    upstream: { proof: 'unproved' },
    vault: { proof: 'failing' },
  });
  expect(history.reviews()).toMatchObject([{ type: 'record_migrated' }, ...STORED.reviews]);
  expect(receipts.map((id) => history.receipts(receiptDigest(id)).length)).toEqual([1, 1, 1]);
});

test('a damaged one keeps its incident, and is reported', () => {
  const folder = tempDir();
  cpSync(FOLDER, folder, { recursive: true });
  edit(join(folder, 'record.db'), (bytes) => bytes.fill(0, PAGE_BYTES, 2 * PAGE_BYTES));
  openStore(folder).save();
  const store = openStore(folder);
  expect([openKinds(store), runIds(store).length]).toEqual([
    ['vault_bypassed', 'incident_log_damaged'],
    STORED.history.runs.length,
  ]);
});

test('a copy from before the migration is known to be an older one', () => {
  const folder = tempDir();
  cpSync(FOLDER, folder, { recursive: true });
  openStore(folder).save();
  cpSync(join(FOLDER, 'record.db'), join(folder, 'record.db'));
  expect(openKinds(openStore(folder))).toEqual(['vault_bypassed', 'incident_log_damaged']);
});

test('an approval rule that the last run did not prove does not become current', () => {
  const folder = tempDir();
  cpSync(FOLDER, folder, { recursive: true });
  const conditions = () => findReading(openStore(folder).read(), 'authorization').conditions;
  expect(conditions()).toBeDefined();
  const db = new Sqlite(join(folder, 'record.db'), 0);
  const readings = JSON.parse(db.get("SELECT body FROM state WHERE part = 'status'").body);
  readings.find(({ check }) => check === 'authorization').last_run_ms -= 60_000;
  const body = JSON.stringify(readings);
  db.run("UPDATE state SET body = ?, checksum = ? WHERE part = 'status'", body, hash('sha256', body));
  db.close();
  expect(conditions()).toBeUndefined();
});

test('while an older serve holds it, it is read and not migrated', async () => {
  const world = await restoredWorld();
  const before = readFileSync(world.recordFile);
  const lock = new ServeLock(world.stateDir);
  lock.keep();
  const [check, doctor, status] = await Promise.all([world.cli(['check']), world.cli(['doctor']), world.status()]);
  lock.release();
  expect(doctor.stdout).toMatch(/failed +state_folder +an older release of serve/);
  expect(check).toMatchObject({ code: 64, stderr: expect.stringMatching(/older release of serve.*restart it/) });
  expect([status.code, readFileSync(world.recordFile).equals(before)]).toEqual([3, true]);
});

test('its history reads the same, and its witness, incident and pin still hold', async () => {
  const world = await restoredWorld();
  expect(await world.history()).toMatchObject(STORED.history);
  expect((await world.check()).report).toMatchObject({ audit: 'verified', incidents: ['vault_bypassed'] });
  world.configure({ checks: { ssh_canary: { target_alias: 'other' } } });
  writeFileSync(world.gateway.journal, readFileSync('test/fixtures/valid.jsonl'));
  expect((await world.credentialed()).report).toMatchObject({ audit: 'broken', ssh: 'review-required' });
});

test('the notices and events that wait in it are still sent', async () => {
  const [receiver, collector] = await Promise.all([startReceiver(), startCollector()]);
  const world = await restoredWorld({ notify: { webhook_url_file: receiver.file }, otlp: { endpoint: collector.url } });
  await world.serve();
  await expect
    .poll(() => receiver.bodies.slice(0, 3).map(({ status, commonLabels }) => `${status} ${commonLabels.kind}`))
    .toEqual(['firing vault_quarantined', 'firing vault_bypassed', 'resolved vault_quarantined']);
  await expect.poll(() => collector.events('accepted')).toHaveLength(1);
});
