import { expect, test } from 'vitest';
import { resultsIn } from '../../src/model/result.ts';
import { rigged } from '../support/rig.ts';
import { startCanaryWorld } from '../support/world.ts';

const outcomes = (report, check) =>
  Object.fromEntries(resultsIn(report, check).map((r) => [r.target_alias, r.outcome]));

test('a lock is tested with one action of each channel, and the other canaries take turns', async () => {
  const rig = await rigged({ canaries: 10 });
  const sent = [];
  rig.beforeCall = (action) => action && sent.push(action.target_alias);
  await rig.run(30);
  expect(sent).toEqual(['api', 'ssh']);
  for (let lock = 0; lock < 9; lock++) {
    rig.engine.step('unlock', 'lock');
    await rig.run(30);
  }
  expect([sent.length, new Set(sent).size]).toEqual([20, 20]);
});

test.each(['away', 'declines'])('a run of 20 canaries raises one card for a person who is %s', async (person) => {
  const rig = await rigged({ canaries: 10 });
  rig.set({ person });
  rig.engine.step('unlock');
  expect((await rig.check('credentialed')).ssh).toBe('not-approved');
  expect(rig.engine.truth).toMatchObject({ cardsRaised: 1, performed: 0 });
});

test('one canary that awaits review or is refused does not keep the others off their schedule', async () => {
  const rig = await rigged({ canaries: 2, credentialed: { every_seconds: 3600 } });
  rig.engine.step('unlock');
  await rig.run(120);
  rig.resident.config.canaries[0].target = 'moved';
  rig.set({ sshHosts: { ssh1: {} } });
  await rig.run(7500);
  const runs = [...rig.runtime.store.history.runs({ lane: 'credentialed' })];
  expect(runs.length).toBeGreaterThanOrEqual(3);
  expect({ ...outcomes(runs[0], 'http'), ...outcomes(runs[0], 'ssh') }).toEqual({
    api: 'review-required',
    api1: 'ok',
    ssh: 'failed',
    ssh1: 'ok',
  });
});

test('an added canary needs no review, and one that takes the place of another does', async () => {
  const world = await startCanaryWorld({ checks: { http_canary: undefined }, targets: undefined });
  world.gateway.set({ sshHosts: { 'canary-ssh': {}, b: {}, c: {}, d: {} } });
  const runWith = async (...aliases) => {
    world.configure({ checks: { ssh_canary: aliases.map((target_alias) => ({ target_alias })) } });
    return outcomes((await world.credentialed()).report, 'ssh');
  };
  await runWith('canary-ssh');
  expect(await runWith('canary-ssh', 'b')).toEqual({ 'canary-ssh': 'ok', b: 'ok' });
  expect(await runWith('c', 'd')).toEqual({ c: 'review-required', d: 'review-required' });
  expect((await world.cli(['accept', 'c'])).code).toBe(1);
  expect(await runWith('c', 'd')).toEqual({ c: 'ok', d: 'review-required' });
  await world.cli(['accept', 'd']);
  await runWith('canary-ssh', 'b');
  await world.cli(['accept', '--yes']);
  expect(await runWith('canary-ssh', 'b', 'c')).toEqual({ 'canary-ssh': 'ok', b: 'ok', c: 'ok' });
});
