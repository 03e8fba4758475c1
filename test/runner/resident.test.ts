import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { resultsIn } from '../../src/model/result.ts';
import { samplesOf } from '../../src/outputs/samples.ts';
import { JournalWriter, nextRow } from '../../src/simulator/journal.ts';
import { liveADay, rigged } from '../support/rig.ts';

const DAY = 86_400;

const failingSeconds = (rig) => rig.resident.snapshot().checks.app.failingAwakeSeconds;

/** The most rows that a daily run can cost: every canary but two is an HTTP one with an unbound name. */
async function twentyCanaries() {
  const checks = { ssh_canary: { target_alias: 'ssh' }, tool_canary: { target_alias: 'github', tool: 'get_me' } };
  const rig = await rigged({ canaries: 18, unbound: true, checks, credentialed: { every_seconds: DAY } });
  rig.set({ upstreams: { github: { tools: ['get_me'] } } });
  return Object.assign(rig, { intervalSeconds: 100 });
}

describe('the budget of audit rows', () => {
  test('holds on a day with 10 unlocks, 27 dark wakes and a run of 20 canaries', async () => {
    const rig = await twentyCanaries();
    expect(await liveADay(rig)).toBeLessThanOrEqual(200);
    expect(rig.engine.truth).toMatchObject({ performed: 39, cardsRaised: 1 });
  });

  test('holds on a day that is awake and locked but for that run', async () => {
    const rig = await twentyCanaries();
    // A probe is due at most every five minutes, so the cycles in between would add no row.
    const live = async (cycles) => {
      for (let cycle = 0; cycle < cycles; cycle++) await rig.pass(300).then(() => rig.resident.cycle());
    };
    await live(143);
    rig.engine.step('unlock');
    await live(2);
    rig.engine.step('lock');
    await live(143);
    expect(rig.engine.truth.performed).toBe(39);
    expect(rig.engine.truth.rows - 3).toBeLessThanOrEqual(200);
  });

  test('holds when the vault is locked all day and another agent keeps knocking', async () => {
    const rig = Object.assign(await rigged(), { intervalSeconds: 100 });
    await rig.run(DAY, () => rig.engine.record());
    const { calls, rows } = rig.engine.truth;
    expect(rows - 1 - DAY / 100).toBeLessThanOrEqual(200);
    expect(calls.health_probe).toBeGreaterThanOrEqual(96);
    expect(Math.min(calls['http.request'], calls['ssh.exec'])).toBeGreaterThan(20);
  });

  test('holds when the catalog changes at every cycle', async () => {
    const rig = await rigged({ canaries: false });
    rig.engine.step('unlock');
    let n = 0;
    await rig.run(DAY / 8, () => rig.set({ sshHosts: { [`host${n++}`]: {} } }));
    expect(rig.engine.truth.calls.health_probe).toBeLessThanOrEqual(200 / 8);
  });

  test.each([true, false])(
    'lets every lock and unlock show within one interval (hosts in the catalog: %s)',
    async (hosts) => {
      const rig = await rigged({ canaries: false, hosts });
      const seen = [];
      for (let n = 0; n < 15; n++) {
        for (const step of ['unlock', 'lock']) {
          rig.engine.step(step);
          await rig.run(30);
          seen.push(rig.states().vault);
        }
      }
      expect(seen).toEqual(Array(15).fill(['ready', 'locked']).flat());
    },
  );

  test('spends nothing on a dark wake, and one probe on a full wake or a restart of the app', async () => {
    const rig = await rigged({ canaries: false });
    const probesAfter = async (event) => {
      await event();
      const before = rig.runtime.calls.total;
      await rig.run(60);
      return rig.runtime.calls.total - before;
    };
    const counts = [];
    for (const event of [() => {}, () => rig.sleep(9000, 'dark'), () => rig.sleep(9000), rig.startApp, () => {}])
      counts.push(await probesAfter(event));
    expect([counts, rig.resident.snapshot().restarts]).toEqual([[2, 0, 1, 2, 0], 1]);
  });
});

test('failing time counts only full wakes, adds up across naps and restarts, and ends with the failure', async () => {
  const rig = await rigged();
  rig.killApp();
  await rig.resident.cycle();
  await rig.run(240);
  rig.sleep(8 * 3600, 'dark');
  await rig.run(60);
  expect([failingSeconds(rig), rig.states().app]).toEqual([240, 'unavailable']);
  rig.sleep(60);
  await rig.run(240);
  rig.mac.stepMs = -DAY * 1000;
  rig.restartExporter();
  await rig.run(120);
  // The wake and the restart each cost the time until they are first looked at.
  expect(failingSeconds(rig)).toBe(588);
  await rig.startApp();
  await rig.run(30);
  expect(failingSeconds(rig)).toBe(0);
});

test.each([
  ['a stuck loop', (rig) => rig.pass(200)],
  ['a sleep', (rig) => rig.sleep(60)],
  ['a restart', (rig) => rig.restartExporter()],
])('after %s, nothing passes until it is measured again', async (_, event) => {
  const rig = await rigged();
  await rig.run(30);
  const measured = rig.states();
  await event(rig);
  expect(rig.states()).toMatchObject({
    app: 'unknown',
    mcp: 'unknown',
    vault: 'unknown',
    audit: 'unknown',
    audit_event: 'unknown',
  });
  await rig.resident.cycle();
  expect([rig.states(), measured.audit]).toEqual([measured, 'verified']);
});

test('a calm exporter looks the app up once in five minutes, and a reused process id is no green', async () => {
  const rig = await rigged();
  await rig.run(900);
  expect([rig.mac.lookups, rig.states().app]).toEqual([3, 'ready']);
  await rig.run(60);
  rig.mac.pidReused = true;
  rig.killApp();
  await rig.run(30);
  expect(rig.states().app).toBe('unavailable');
});

test('a sleep is on the timeline even when a cycle is the first to notice it', async () => {
  const rig = await rigged();
  await rig.run(60);
  rig.sleep(8 * 3600);
  await rig.resident.cycle();
  const asleep = rig.runtime.store.history.timeline().filter(({ checks }) => checks === 'asleep');
  expect(asleep.map(({ from, to }) => to - from)).toEqual([8 * 3_600_000]);
});

test('a missing row is looked for again before its alert could fire', async () => {
  const rig = await rigged({ canaries: false });
  rig.set({ faults: { dropRows: true } });
  await rig.run(3600);
  expect(rig.states().audit_event).toBe('missing');
  expect(rig.runtime.calls.total).toBeLessThan(25);
  rig.set({ faults: {} });
  await rig.run(270);
  expect(rig.states().audit_event).toBe('present');
});

describe('the credentialed schedule', () => {
  const overdue = (rig) => Object.fromEntries(samplesOf(rig.resident.snapshot())).credentialed_overdue_seconds[0][1];
  const scheduled = () => rigged({ credentialed: { every_seconds: 3600 } });

  test('is off unless it is configured', async () => {
    const rig = await rigged();
    rig.engine.step('unlock');
    await rig.run(600);
    expect(rig.engine.truth).toMatchObject({ cardsRaised: 0, performed: 0 });
    expect([rig.resident.snapshot().due, overdue(rig)]).toEqual([['never_run'], 0]);
  });

  test('waits for a settled, unlocked, fully awake host, and then keeps its period', async () => {
    const rig = await scheduled();
    await rig.run(600);
    rig.sleep(60, 'dark');
    rig.engine.step('unlock');
    await rig.run(600);
    rig.mac.power = 'full';
    await rig.run(60);
    expect(rig.engine.truth.performed).toBe(0);
    await rig.run(30);
    expect([rig.engine.truth.performed, rig.states()]).toMatchObject([3, { http: 'ok', ssh: 'ok' }]);
    rig.restartExporter();
    await rig.run(3500);
    expect(rig.engine.truth.performed).toBe(3);
    await rig.run(200);
    expect(rig.engine.truth.performed).toBe(6);
  });

  test.each(['away', 'declines'])('asks once for each unlock of a person who is %s', async (person) => {
    const rig = await scheduled();
    rig.set({ person });
    rig.engine.step('unlock');
    await rig.run(600);
    rig.restartExporter();
    rig.intervalSeconds = 100;
    await rig.run(7200);
    expect(rig.engine.truth.cardsRaised).toBe(1);
    const overdueSeconds = overdue(rig);
    expect(overdueSeconds).toBeGreaterThan(7200);
    rig.engine.step('lock');
    await rig.run(3600);
    expect(overdue(rig)).toBeLessThanOrEqual(overdueSeconds + 100);
    rig.set({ person: 'approves' });
    rig.engine.step('unlock');
    await rig.run(200);
    expect([rig.states().http, overdue(rig)]).toEqual(['ok', 0]);
  });

  test('asks again after a sleep, even if the lock was never seen, and after a blip in which nobody was asked', async () => {
    const rig = await scheduled();
    rig.set({ person: 'away' });
    rig.engine.step('unlock');
    await rig.run(600);
    rig.sleep(DAY);
    rig.engine.step('unlock');
    rig.set({ person: 'approves' });
    await rig.run(60);
    let calls = 0;
    rig.beforeCall = () => ++calls === 2 && rig.set({ faults: { shim: 'crash' } });
    await rig.run(30);
    expect([rig.states().mcp, rig.engine.truth.performed]).toEqual(['unavailable', 0]);
    rig.set({ faults: {} });
    rig.intervalSeconds = 100;
    await rig.run(3700);
    expect(rig.states().http).toBe('ok');
  });

  test('records no failure for an action that spanned a sleep', async () => {
    const rig = await rigged({ credentialed: { every_seconds: 3600 }, checks: { network_guard: false } });
    rig.engine.step('unlock');
    await rig.run(60);
    let calls = 0;
    rig.set({ faults: { shim: 'crash_on_action' } });
    // The cycle's catalog, then the run's catalog and probe, then the action.
    rig.beforeCall = () => ++calls === 4 && rig.sleep(600);
    await rig.run(30);
    const [report] = rig.runtime.store.history.runs({ lane: 'credentialed' });
    expect([resultsIn(report, 'http'), rig.states().http]).toMatchObject([
      [{ outcome: 'skipped', cause: 'slept' }],
      'skipped',
    ]);
  });
});

test('an unbroken dark wake counts as awake after five minutes, starts no app, and asks the system seldom', async () => {
  const rig = await rigged({ gateway: { launch: true } });
  await rig.run(30);
  rig.sleep(60, 'dark');
  await rig.run(270);
  expect(rig.resident.snapshot().time).toMatchObject({ fullyAwake: false, awakeSeconds: 30 });
  rig.engine.step('quarantine');
  await rig.run(60);
  expect(rig.states().vault).toBe('quarantined');
  await rig.accept();
  rig.killApp();
  await rig.run(3600);
  expect([failingSeconds(rig) > 3500, rig.mac.launches]).toEqual([true, 0]);
  expect(rig.mac.powerReads).toBeLessThan(170);
});

test('a journal that another process found broken is not verified again from what serve remembers', async () => {
  const rig = await rigged({ canaries: 0 });
  const writer = new JournalWriter(rig.simulator.journal, rig.signer);
  for (let tip = writer.tip, n = 0; n < 92; n++) {
    tip = nextRow(tip, rig.signer, 580_000);
    appendFileSync(rig.simulator.journal, `${JSON.stringify(tip)}\n`);
  }
  await rig.startApp();
  await rig.checkInServe();
  rig.simulator.tamper();
  rig.engine.record();
  expect((await rig.check()).audit).toBe('broken');
  expect([(await rig.checkInServe()).audit, rig.resident.snapshot().checks.audit.state]).toEqual(['broken', 'broken']);
});
