import { appendFileSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rigged } from '../support/rig.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';

test('the id in a reply that fails is dropped, since it could be a token', async () => {
  const world = await startCanaryWorld({ checks: { ssh_canary: undefined } });
  const json = { check: 'agent-gateway-http', result: 'ok', request_id: 'feedc0ffee' };
  world.gateway.set({ faults: { result: { ok: true, output: { status: 500, final_url: world.url, json } } } });
  const { of, stdout } = await world.credentialed();
  expect(of.http_canary).toMatchObject({ outcome: 'failed', request_id: null });
  expect(stdout + world.stateText()).not.toContain('feedc0ffee');
});

test('sp gets none of our environment but the basics', async () => {
  const world = await startWorld();
  const seen = join(world.dir, 'environment');
  world.configure({ gateway: { sp: world.standIn('sp', `env > '${seen}'; exec '${world.gateway.sp}' "$@"`) } });
  await world.check([], { env: { OTEL_EXPORTER_OTLP_HEADERS: 'token=hidden' } });
  expect(readFileSync(seen, 'utf8')).toContain('SALLYPORT_HOME=');
  expect(readFileSync(seen, 'utf8')).not.toContain('hidden');
});

test('an action that only the network guard stopped has passed the locked vault', async () => {
  const rig = await rigged({ checks: { ssh_canary: undefined } });
  rig.set({ keys: {}, faults: { bypass: true } });
  expect(await rig.command()).toMatchObject({ code: 3, report: { vault: 'bypassed' } });
});

test('rows that another process witnessed during our pass must still be there', async () => {
  const rig = await rigged();
  await rig.run(30);
  rig.engine.record(2);
  rig.afterVerify = async () => {
    rig.afterVerify = undefined;
    const { size } = statSync(rig.simulator.journal);
    rig.engine.record(3);
    await rig.accept();
    truncateSync(rig.simulator.journal, size);
  };
  await rig.run(30);
  expect([rig.states().audit, rig.resident.snapshot().headSequence]).toEqual(['broken', rig.engine.truth.rows]);
});

test('a finding against a witness that a person has since replaced opens no incident', async () => {
  const rig = await rigged();
  await rig.run(30);
  rig.newVault();
  await rig.startApp();
  rig.afterVerify = async () => {
    rig.afterVerify = undefined;
    await rig.accept();
  };
  await rig.run(30);
  expect([rig.states().audit, rig.resident.snapshot().incidents]).toEqual(['verified', []]);
});

test('moving the home does not excuse tampering in the journal that moved with it', async () => {
  const world = await startWorld();
  await world.gateway.addRows(5);
  await world.check();
  await world.gateway.kill();
  truncateSync(world.gateway.journal, readFileSync(world.gateway.journal).indexOf('\n') + 1);
  const home = join(world.dir, 'moved');
  renameSync(world.gateway.home, home);
  world.configure({ gateway: { home } });
  expect(await world.check()).toMatchObject({ code: 3, of: { audit: { cause: 'truncated' } } });
});

async function mendedAfterTampering() {
  const world = await startWorld();
  await world.check();
  const sound = readFileSync(world.gateway.journal);
  world.gateway.tamper();
  await world.check();
  await world.gateway.kill();
  writeFileSync(world.gateway.journal, sound);
  return world;
}

test('a journal that cannot be read to its end cannot be accepted', async () => {
  const world = await mendedAfterTampering();
  appendFileSync(world.gateway.journal, '{"prev_hash":"');
  const writing = setInterval(() => appendFileSync(world.gateway.journal, '0'), 500);
  const result = await world.cli(['accept', '--yes']).finally(() => clearInterval(writing));
  expect(result).toMatchObject({ code: 3, stdout: expect.stringContaining('cannot be accepted') });
});

test('an incident stays open when its acceptance cannot be stored whole', async () => {
  const world = await mendedAfterTampering();
  world.sql(
    "CREATE TRIGGER fault BEFORE INSERT ON standing WHEN new.kind = 'baseline' BEGIN SELECT raise(ABORT, ''); END",
  );
  expect((await world.cli(['accept', '--yes', '--new-baseline'])).code).toBe(64);
  world.sql('DROP TRIGGER fault');
  expect((await world.check()).report.incidents).toEqual(['audit_broken']);
});

test('a sleep does not excuse a changed host key', async () => {
  const rig = await rigged({ credentialed: { every_seconds: 3600 } });
  rig.engine.step('unlock');
  rig.beforeCall = (action) => {
    if (action?.channel !== 'ssh') return;
    const reason = 'sshexec: host key mismatch for canary.invalid:22';
    rig.set({ faults: { result: { ok: false, error_code: 'SALLYPORT_UPSTREAM_DOWN', reason } } });
    rig.mac.uptime += 600;
    rig.beforeCall = undefined;
  };
  await rig.run(120);
  expect(rig.resident.snapshot().incidents).toMatchObject([{ kind: 'ssh_host_key' }]);
});

test('a sleep does not void a security result', async () => {
  const rig = await rigged();
  rig.engine.step('quarantine');
  let calls = 0;
  rig.beforeCall = () => ++calls === 2 && rig.sleep(600);
  await rig.resident.cycle();
  expect(rig.states().vault).toBe('quarantined');
});
