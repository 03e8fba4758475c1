import { existsSync, rmSync, statSync, truncateSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startCanaryWorld, startWorld } from '../support/world.ts';
import { startReceiver } from './support.ts';

const LAST_VERIFIED = 'audit_last_verified_timestamp_seconds';

/** No second cycle comes by itself, so whatever is found was found by watching. The benchmark says how soon. */
async function watched(world) {
  const receiver = await startReceiver();
  world.configure({ unattended: { interval_seconds: 3600 }, notify: { webhook_url_file: receiver.file } });
  const exporter = await world.serve();
  await expect.poll(exporter.states).toMatchObject({ audit: 'verified' });
  return { exporter, told: () => receiver.bodies.map(({ text }) => text).join() };
}

test.each([
  ['edited', (gateway) => gateway.tamper(), 'a journal row was edited'],
  ['cut', (gateway) => truncateSync(gateway.journal, 0), 'cut off'],
  ['deleted', (gateway) => rmSync(gateway.journal), 'journal is gone'],
])('a journal that is %s between two cycles is told', async (_, fault, words) => {
  const world = await startWorld();
  const { told } = await watched(world);
  fault(world.gateway);
  await expect.poll(told).toContain(words);
});

test('growth causes no call and no pass, and a cut among rows that no cycle has seen is still found', async () => {
  const world = await startWorld();
  const { exporter, told } = await watched(world);
  const before = await exporter.metrics();
  await world.gateway.addRows(1);
  const { size } = statSync(world.gateway.journal);
  for (let rows = 0; rows < 10; rows++) await Promise.all([world.gateway.addRows(1), delay(150)]);
  await delay(2500);
  expect(await exporter.metrics()).toMatchObject({
    calls_total: before.calls_total,
    [LAST_VERIFIED]: before[LAST_VERIFIED],
  });
  truncateSync(world.gateway.journal, size);
  await expect.poll(told).toContain('cut off');
});

test('an edit of a large journal is found although rows follow it', async () => {
  const world = await startWorld();
  await world.gateway.addRows(3000);
  expect(statSync(world.gateway.journal).size).toBeGreaterThan(2 * 2 ** 20);
  const { told } = await watched(world);
  await world.gateway.addRows(1);
  await delay(300);
  world.gateway.tamper();
  await delay(300);
  await world.gateway.addRows(1);
  await expect.poll(told).toContain('a journal row was edited');
});

test('a bypass at a new lock is told', async () => {
  const world = await startCanaryWorld();
  await world.credentialed();
  const { told } = await watched(world);
  world.gateway.set({ faults: { bypass: true } });
  await world.gateway.vault('lock');
  await expect.poll(told).toContain('let an action through while locked');
});

test('the journal is watched while a scheduled run waits for a card, and the wait is no stuck loop', async () => {
  const receiver = await startReceiver();
  const world = await startCanaryWorld({
    credentialed: { every_seconds: 3600 },
    notify: { webhook_url_file: receiver.file },
  });
  world.gateway.set({ person: 'away', cardLifetimeMs: 120_000 });
  const exporter = await world.serve();
  await expect.poll(async () => (await world.gateway.vault()).cardsRaised).toBe(1);
  world.gateway.tamper();
  await expect.poll(receiver.told).toEqual(['firing Incident']);
  expect(exporter.stderr).not.toContain('credentialed run:');
  expect(await exporter.metric('exporter_loop_idle_awake_seconds')).toBe(0);
});

test('what another process stores is logged and told, and a deleted state folder comes back', async () => {
  const world = await startCanaryWorld();
  const { exporter, told } = await watched(world);
  world.gateway.set({ faults: { dropRows: true } });
  await world.credentialed();
  await expect.poll(told).toContain('left no audit event');
  await expect.poll(() => exporter.stderr).toContain('incident opened');
  rmSync(world.stateDir, { recursive: true, maxRetries: 3 });
  await expect.poll(() => existsSync(world.recordFile)).toBe(true);
  await expect.poll(() => exporter.stderr).toContain('has been restored from memory');
});
