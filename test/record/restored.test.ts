import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sqlite } from '../../src/record/sqlite.ts';
import { rigged } from '../support/rig.ts';
import { startCanaryWorld } from '../support/world.ts';

/** Takes a copy of the record, and returns the function that puts it back under the running exporter. */
function backUp(rig) {
  const [file, copy] = [rig.runtime.store.file.path, join(rig.dir, 'copy')];
  copyFileSync(file, copy);
  return async () => {
    await rig.run(30);
    copyFileSync(copy, file);
    await rig.run(30);
  };
}

const canaryStates = (rig) =>
  Object.fromEntries(
    rig.resident
      .snapshot()
      .controls.filter(({ alias }) => alias)
      .map((c) => [c.alias, c.state]),
  );

test('an older copy of the record does not unpin a canary that was added since', async () => {
  const rig = await rigged({ canaries: 2 });
  const { canaries } = rig.resident.config;
  const added = canaries.splice(1, 1);
  rig.engine.step('unlock');
  await rig.check('credentialed');
  const restore = backUp(rig);
  canaries.push(...added);
  await rig.check('credentialed');
  await restore();
  added[0].target = 'moved';
  expect(canaryStates(rig)).toEqual({ api: 'ok', api1: 'review-required', ssh: 'ok', ssh1: 'ok' });
});

test('nor does it end the review of an SSH host that has been re-pointed since', async () => {
  const rig = await rigged({ checks: { http_canary: undefined } });
  rig.engine.step('unlock');
  await rig.check('credentialed');
  const restore = backUp(rig);
  rig.set({ faults: { result: { ok: true, output: { host: 'elsewhere' } } } });
  await rig.check('credentialed');
  await restore();
  expect(canaryStates(rig)).toEqual({ ssh: 'review-required' });
});

test('a new baseline is not taken for an older copy when the clock has been set back since the last one', async () => {
  const rig = await rigged();
  for (const stepMs of [0, -86_400_000]) {
    await rig.run(30);
    rig.mac.stepMs = stepMs;
    rig.newVault();
    await rig.startApp();
    await rig.run(30);
    await rig.accept();
    await rig.run(30);
    expect([rig.states().audit, rig.resident.snapshot().incidents]).toEqual(['verified', []]);
  }
});

test("the credentialed lane is due once the canaries' results are lost", async () => {
  const rig = await rigged();
  rig.engine.step('unlock');
  await rig.check('credentialed');
  const db = new Sqlite(rig.runtime.store.file.path, 1000);
  db.run("UPDATE standing SET body = '{}' WHERE kind = 'reading'");
  db.close();
  rig.restartExporter({ killed: true });
  expect(rig.resident.snapshot().due).toEqual(['never_run']);
});

test('after the pins are lost, accepting one canary releases no other', async () => {
  const world = await startCanaryWorld();
  await world.credentialed();
  for (const table of ['standing', 'history']) world.sql(`DELETE FROM ${table} WHERE kind = 'pin'`);
  await world.cli(['accept', 'canary-ssh']);
  expect((await world.credentialed()).report).toMatchObject({ http: 'review-required', ssh: 'ok' });
  world.gateway.set({ faults: { result: { ok: true, output: { host: 'elsewhere' } } } });
  await world.credentialed();
  expect(await world.status()).toMatchObject({ ssh: 'review-required' });
  world.gateway.set({ faults: {}, sshHosts: { added: {} } });
  await world.cli(['accept', '--yes']);
  world.configure({ checks: { ssh_canary: [{ target_alias: 'canary-ssh' }, { target_alias: 'added' }] } });
  expect((await world.credentialed()).of.ssh_canary).toMatchObject({ target_alias: 'added', outcome: 'ok' });
});
