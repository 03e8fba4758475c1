import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { rigged } from '../support/rig.ts';
import { freePort } from '../support/system.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';

const sshReply = (output) => ({
  result: {
    ok: true,
    output: {
      stdout: JSON.stringify({ check: 'agent-gateway-ssh', result: 'ok', receipt: randomUUID() }),
      exit_code: 0,
      host: 'a',
      host_key_fingerprint: 'k',
      ...output,
    },
  },
});
/** For a test in which the first card, or the first action, must be a canary's. */
const noGuard = { checks: { network_guard: false } };
const sshOnly = { checks: { network_guard: false, http_canary: undefined } };
const due = async (exporter) =>
  Object.entries(await exporter.metrics()).flatMap(
    ([key, value]) => (value && /^credentialed_run_due.*"(.*)"/.exec(key)?.[1]) || [],
  );

/** A credentialed run on an unlocked vault, in this process. */
async function runOnRig(options, settings) {
  const rig = await rigged(options);
  rig.set(settings);
  rig.engine.step('unlock');
  return { ...(await rig.command('credentialed')), truth: rig.engine.truth };
}

test('each action has a receipt, a time and its audit rows, and a running serve shows the result', async () => {
  const world = await startCanaryWorld({ unattended: { interval_seconds: 3600 } });
  const exporter = await world.serve();
  await expect.poll(exporter.states).toMatchObject({ vault: 'ready', http: 'skipped' });
  const { code, report, of, stderr } = await world.credentialed();
  expect(code).toBe(0);
  expect(report).toMatchObject({
    lane: 'credentialed',
    http: 'ok',
    ssh: 'ok',
    audit: 'verified',
    audit_event: 'present',
    severity_class: 'none',
  });
  expect(of.http_canary).toMatchObject({
    target_alias: 'canary-api',
    http_status: 200,
    request_id: world.canaryLog[0].request_id,
    secret_material: 'redacted',
    audit_event: { first_sequence: 6, last_sequence: 7 },
  });
  expect(of.ssh_canary).toMatchObject({
    receipt: expect.stringMatching(/^[0-9a-f]+$/),
    fence_attested: false,
    time: expect.stringMatching(/Z$/),
    audit_event: { first_sequence: 8, last_sequence: 9 },
  });
  expect(of.audit.head_sequence).toBe(9);
  expect(stderr.match(/waiting .* for your approval/g)).toHaveLength(1);
  await expect.poll(exporter.states).toMatchObject({ http: 'ok', ssh: 'ok' });

  await world.gateway.vault('lock');
  expect(await world.credentialed()).toMatchObject({
    code: 4,
    report: { vault: 'locked', http: 'skipped', ssh: 'skipped', reason: 'the canaries need an unlocked vault' },
  });
  await expect.poll(exporter.states).toMatchObject({ vault: 'locked', http: 'ok', ssh: 'ok' });
  expect((await world.gateway.vault()).performed).toBe(3);
});

test('--credentialed with nothing to send is a usage error', async () => {
  const world = await startWorld(noGuard);
  expect(await world.cli(['check', '--credentialed'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('checks.network_guard'),
  });
});

describe('approval', () => {
  test('per call announces each card', async () => {
    const world = await startCanaryWorld({ credentialed: { approval: 'per-call' } });
    world.gateway.set({ perCall: true });
    const { report, stderr } = await world.credentialed();
    expect([report.approval, stderr.match(/approval/g).length, (await world.gateway.vault()).cardsRaised]).toEqual([
      'per-call',
      3,
      3,
    ]);
  });

  test.each([
    ['the card expires', 200, {}],
    ['we give up first, which withdraws the card', 100_000, {}],
    ['we give up first, amid busy agents', 100_000, { rowsPerCall: 3 }],
  ])('nobody clicking is not-approved when %s', async (_, cardLifetimeMs, otherAgent) => {
    const timeout = { timeout_seconds: 1 };
    const world = await startCanaryWorld({
      credentialed: { approval_timeout_seconds: 1 },
      checks: { network_guard: false, http_canary: timeout, ssh_canary: timeout },
    });
    world.gateway.set({ person: 'away', cardLifetimeMs, otherAgent });
    expect(await world.credentialed()).toMatchObject({
      code: 4,
      report: { vault: 'ready', http: 'not-approved', ssh: 'not-approved' },
    });
    await expect.poll(() => world.gateway.vault()).toMatchObject({ cardsOpen: 0, performed: 0 });
  });

  test('a refusal stays denied-unexpectedly until an action is admitted', async () => {
    const world = await startCanaryWorld(noGuard);
    const exporter = await world.serve();
    world.gateway.set({ person: 'declines' });
    expect(await world.credentialed()).toMatchObject({
      code: 1,
      report: { vault: 'denied-unexpectedly' },
      of: { http_canary: { stage: 'gateway_denied' } },
    });
    expect(await world.check()).toMatchObject({ code: 1, report: { vault: 'denied-unexpectedly' } });
    for (const [step, vault] of [
      ['lock', 'locked'],
      ['unlock', 'denied-unexpectedly'],
    ]) {
      await world.gateway.vault(step);
      await expect.poll(exporter.states).toMatchObject({ vault, http: 'failed' });
    }
    world.gateway.set({ person: 'away', cardLifetimeMs: 10 });
    expect((await world.credentialed()).report.vault).toBe('denied-unexpectedly');
    world.gateway.set({ person: 'approves' });
    expect(await world.credentialed()).toMatchObject({ code: 0, report: { vault: 'ready' } });
    await expect.poll(exporter.states).toMatchObject({ vault: 'ready', http: 'ok' });
  });
});

describe('an HTTP failure is told apart, is not retried and does not hide SSH', () => {
  const serving = (handler) => async () => {
    const server = createServer(handler).listen(0, '127.0.0.1');
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return `http://127.0.0.1:${server.address().port}/`;
  };
  test.each([
    ['dns', 2, async () => 'https://canary.invalid/'],
    ['connect', 2, async () => `http://127.0.0.1:${await freePort()}/`],
    ['tls', 1, async () => (await serving(() => {})()).replace('http', 'https')],
    ['timeout', 2, serving(() => {})],
    ['transport', 2, serving((request) => request.destroy())],
    ['redirect', 1, serving((_, response) => response.writeHead(302, { location: '/login' }).end())],
    ['upstream_response', 1, serving((_, response) => response.writeHead(401).end())],
    ['upstream_response', 2, serving((_, response) => response.writeHead(500).end())],
    ['response_schema', 1, serving((_, response) => response.end('<h1>Hotel wifi</h1>'))],
    ['gateway_denied', 1, async () => `http://localhost:${await freePort()}/`],
  ])('%s exits %d', async (stage, code, makeUrl) => {
    expect(
      await runOnRig({ ...noGuard, targets: { api: { url: await makeUrl() } } }, { httpDeadlineMs: 1500 }),
    ).toMatchObject({
      code,
      report: { ssh: 'ok' },
      of: { http_canary: { outcome: 'failed', stage, request_id: null, next_step: expect.any(String) } },
      truth: { calls: { 'http.request': 1 } },
    });
  });
});

test('an approved action that outlasts our deadline is a timeout', async () => {
  const world = await startCanaryWorld({
    credentialed: { approval_timeout_seconds: 0 },
    checks: { network_guard: false, ssh_canary: undefined, http_canary: { timeout_seconds: 1 } },
  });
  world.gateway.set({ faults: { actionDelayMs: 60_000 } });
  expect(await world.credentialed()).toMatchObject({
    code: 2,
    report: { incidents: [] },
    of: { http_canary: { stage: 'timeout' } },
  });
});

test('a lock during an action skips the rest', async () => {
  expect(await runOnRig({}, { faults: { race: { during: ['lock'] } } })).toMatchObject({
    code: 4,
    report: { vault: 'locked', http: 'skipped', ssh: 'skipped' },
  });
});

test('a run in which only one canary was proven does not exit 0', async () => {
  expect(await runOnRig(noGuard, { faults: { race: { after: ['lock'] } } })).toMatchObject({
    code: 4,
    report: { http: 'ok', ssh: 'skipped' },
  });
});

test('an admitted action without its rows is an incident', async () => {
  expect(await runOnRig({}, { faults: { dropRows: true } })).toMatchObject({
    code: 3,
    report: { http: 'ok', audit_event: 'missing', incidents: ['audit_event_missing'] },
  });
});

describe('pins', () => {
  test.each([
    ['URL', 'http', (world) => ({ targets: { 'canary-api': { url: `${world.url}?moved` } } })],
    [
      'HTTP alias',
      'http',
      (world) => ({ targets: { other: { url: world.url } }, checks: { http_canary: { target_alias: 'other' } } }),
    ],
    ['SSH alias', 'ssh', () => ({ checks: { ssh_canary: { target_alias: 'other' } } })],
  ])('nothing is sent to a changed %s until accept', async (_, canary, change) => {
    const world = await startCanaryWorld(noGuard);
    world.gateway.set({ sshHosts: { 'canary-ssh': {}, other: {} } });
    await world.credentialed();
    expect(world.stateText()).not.toContain('127.0.0.1');
    world.configure(change(world));
    const exporter = await world.serve();
    await expect.poll(exporter.states).toMatchObject({ [canary]: 'review-required' });
    expect(await world.credentialed()).toMatchObject({
      code: 1,
      report: { http: 'ok', ssh: 'ok', [canary]: 'review-required' },
    });
    await world.gateway.vault('lock');
    await world.check();
    expect((await world.gateway.vault('unlock')).calls[canary === 'http' ? 'http.request' : 'ssh.exec']).toBe(1);
    expect(await world.cli(['accept'], { input: 'y\n' })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Changed targets'),
    });
    await expect.poll(exporter.states).toMatchObject({ [canary]: 'unknown' });
    expect((await world.credentialed()).code).toBe(0);
  });

  test.each([{ host: 'b' }, { host_key_fingerprint: 'j' }])(
    'an SSH reply from another peer (%j) needs a review',
    async (change) => {
      const rig = await rigged(sshOnly);
      rig.engine.step('unlock');
      const answeredBy = (peer) => {
        rig.set({ faults: sshReply(peer) });
        return rig.command('credentialed');
      };
      await answeredBy();
      for (let n = 0; n < 2; n++)
        expect(await answeredBy(change)).toMatchObject({ code: 1, report: { ssh: 'review-required' } });
      expect(rig.engine.truth.performed).toBe(2);
      await rig.accept();
      expect((await answeredBy(change)).code).toBe(0);
    },
  );

  test('a target that never passed is not pinned, and damaged or deleted pins are not a fresh start', async () => {
    const world = await startCanaryWorld({ targets: { 'canary-api': { url: 'https://typo.invalid/' } } });
    await world.credentialed();
    world.configure({ targets: { 'canary-api': { url: world.url } } });
    expect((await world.credentialed()).code).toBe(0);
    for (const harm of ["UPDATE % SET body = body || '}'", 'DELETE FROM %']) {
      for (const table of ['standing', 'history']) world.sql(`${harm.replace('%', table)} WHERE kind = 'pin'`);
      expect((await world.credentialed()).report).toMatchObject({ http: 'review-required', ssh: 'review-required' });
      await world.cli(['accept', '--yes']);
      expect((await world.credentialed()).code).toBe(0);
    }
  });
});

test('credentialed_run_due gives each reason, and a run clears it', async () => {
  const world = await startCanaryWorld();
  const exporter = await world.serve();
  const reload = (changes) => {
    world.configure(changes);
    exporter.child.kill('SIGHUP');
  };
  const changes = {
    never_run: () => {},
    gateway_changed: () => appendFileSync(world.gateway.sp, '# updated\n'),
    settings_changed: () => world.gateway.set({ upstreams: { github: { tools: ['search'] } } }),
    catalog_changed: () => world.gateway.set({ sshHosts: { 'canary-ssh': {}, more: {} } }),
    config_changed: () => reload({ checks: { http_canary: { timeout_seconds: 9 } } }),
  };
  for (const [reason, change] of Object.entries(changes)) {
    change();
    await expect
      .poll(() => due(exporter))
      .toEqual(reason === 'catalog_changed' ? [reason, 'settings_changed'] : [reason]);
    await world.credentialed();
    await expect.poll(() => due(exporter)).toEqual([]);
  }
  await world.gateway.vault('lock');
  await expect.poll(exporter.states).toMatchObject({ vault: 'locked' });
  expect(await due(exporter)).toEqual([]);
  reload({ credentialed: { max_age_seconds: 1 } });
  await expect.poll(() => due(exporter)).toEqual(['too_old']);
});

test('a failure ends when its canary is taken out of the config', async () => {
  const world = await startCanaryWorld(noGuard);
  world.gateway.set({ person: 'declines' });
  await world.credentialed();
  world.configure({ checks: { http_canary: undefined, ssh_canary: undefined } });
  const exporter = await world.serve();
  await expect.poll(exporter.states).toMatchObject({ vault: 'ready', http: 'skipped', ssh: 'skipped' });
});

test('a check with another config does not erase a failure', async () => {
  const world = await startCanaryWorld();
  await world.credentialed();
  world.gateway.set({ keys: { '127.0.0.1': 'rotated' } });
  await world.credentialed();
  for (const change of [{ targets: { 'canary-api': { url: `${world.url}?other` } } }, sshOnly]) {
    world.configure(change);
    await world.check();
    world.configure({
      targets: { 'canary-api': { url: world.url } },
      checks: { http_canary: { target_alias: 'canary-api' } },
    });
    expect((await world.status()).of.http_canary.http_status).toBe(401);
  }
});

test('a run that waited for a card does not put an old vault state back', async () => {
  const world = await startCanaryWorld(sshOnly);
  world.gateway.set({ person: 'away', cardLifetimeMs: 3000 });
  const waiting = world.credentialed();
  await expect.poll(() => world.gateway.vault()).toMatchObject({ cardsOpen: 1 });
  await world.gateway.vault('lock');
  expect([(await waiting).report.vault, (await world.status()).vault]).toEqual(['locked', 'locked']);
});
