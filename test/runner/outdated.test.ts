import { describe, expect, test } from 'vitest';
import { latestRow } from '../../src/record/rows.ts';
import { rigged } from '../support/rig.ts';

const httpOf = (rig) => rig.resident.snapshot().checks.http;

async function besideAnUnansweredCard(rig) {
  rig.set({ perCall: true });
  rig.beforeCall = (action) => action?.channel === 'ssh' && rig.set({ person: 'away' });
  expect(await rig.check('credentialed')).toMatchObject({ http: 'ok', ssh: 'not-approved' });
}

async function beforeAnotherTargetIsAccepted(rig) {
  await rig.check('credentialed');
  rig.set({ sshHosts: { ssh: { hostKey: 'changed' } } });
  expect(await rig.check('credentialed')).toMatchObject({ http: 'ok', incidents: ['ssh_host_key'] });
  await rig.accept();
}

describe.each([
  ['from a run in which another card got no answer', besideAnUnansweredCard],
  ["from before another canary's incident was accepted", beforeAnotherTargetIsAccepted],
])('a pass %s', (_, pass) => {
  test.each([
    ['with age', (rig) => rig.sleep(40 * 86_400)],
    ['when a key changes', (rig) => rig.set({ keys: { '127.0.0.1': 'another' } })],
  ])('becomes outdated %s', async (_, change) => {
    const rig = await rigged();
    rig.engine.step('unlock');
    await pass(rig);
    await rig.run(30);
    expect([rig.resident.snapshot().due, httpOf(rig)]).toMatchObject([['never_run'], { state: 'ok', outdated: false }]);
    change(rig);
    await rig.run(30);
    expect(httpOf(rig)).toMatchObject({ state: 'ok', outdated: true, proof: 'unproved' });
  });
});

test('a change that serve notices in the middle of a credentialed run is not covered by that run', async () => {
  const rig = await rigged();
  rig.engine.step('unlock');
  rig.beforeCall = (action) => {
    if (action?.channel !== 'ssh') return;
    rig.set({ keys: { '127.0.0.1': 'another' } });
    const version = { ...rig.runtime.store.read().gateway.version, generation: rig.engine.truth.generation };
    rig.runtime.store.commit(() => [latestRow('gateway', { version })]);
  };
  await rig.check('credentialed');
  expect([rig.resident.snapshot().due, httpOf(rig).outdated]).toEqual([['settings_changed'], true]);
});
