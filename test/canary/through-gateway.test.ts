import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { generateSecret } from '../../src/canary/secrets.ts';
import { rigged } from '../support/rig.ts';
import { editFile, makeKey, startSshd } from '../support/sshd.ts';
import { makeCertificate } from '../support/tls.ts';
import { startWorld } from '../support/world.ts';
import { secretFile, startHttpCanary } from './support.ts';

async function unlockedWorld(config, settings) {
  const world = await startWorld(config);
  world.gateway.set(settings);
  await world.gateway.vault('unlock');
  return world;
}

describe('a real sshd', () => {
  async function check(sshd, changes = {}) {
    const { port, user, identityFile, knownHostsFile } = sshd;
    const host = { address: '127.0.0.1', port, user, identityFile, knownHostsFile, ...changes };
    const rig = await rigged({ canaries: 0, checks: { ssh_canary: { target_alias: 'ssh' } } });
    rig.set({ sshHosts: { ssh: host } });
    rig.engine.step('unlock');
    const { code, report, of } = await rig.command('credentialed');
    return { code, incidents: report.incidents.length, ...of.ssh_canary };
  }
  const remove = (pattern) => (text) => text.replace(pattern, '');
  const reopen = (option) => (line) => line.replace('restrict', `restrict,${option}`);
  const [noCommand, noForceCommand] = [remove(/,command="[^"]*"/), remove(/^ +ForceCommand .*\n/m)];

  test("passes attested, with a receipt that is in the server's log", async () => {
    const sshd = await startSshd();
    const result = await check(sshd);
    expect(result).toMatchObject({ code: 0, outcome: 'ok', fence_attested: true, audit_event: { outcome: 'present' } });
    expect(sshd.log()).toMatch(new RegExp(`^\\S+ receipt=${result.receipt} fence=closed\n$`));
  });

  // ssh-fence.test.ts removes every other line of the drop-in.
  test.each([
    ['restrict', { keyLine: remove('restrict,') }, 'fence_open'],
    ["the key's ban on a TTY", { keyLine: reopen('pty') }, 'fence_open'],
    ["the key's ban on forwarding", { keyLine: reopen('port-forwarding') }, 'fence_open'],
    ['command=', { keyLine: noCommand }, 'fence_open'],
    ['ForceCommand', { dropIn: noForceCommand }, 'fence_open'],
    ['PermitTTY', { dropIn: remove(/^ +PermitTTY .*\n/m) }, 'fence_open'],
    ['DisableForwarding', { dropIn: remove(/^ +DisableForwarding .*\n/m) }, 'fence_open'],
    ['both forced commands', { keyLine: noCommand, dropIn: noForceCommand }, 'command_ran'],
  ])('is a security incident without %s', async (_, options, cause) => {
    expect(await check(await startSshd(options))).toMatchObject({ code: 3, incidents: 1, outcome: 'unfenced', cause });
  });

  test.each([
    ['only the three basic fields', ''],
    ['an unknown fence', ',"fence":"unknown"'],
  ])('passes not attested with %s', async (_, more) => {
    const sshd = await startSshd();
    const reply = `{"check":"agent-gateway-ssh","result":"ok","receipt":"c2b91a"${more}}`;
    writeFileSync(sshd.paths.command, `#!/bin/sh\necho '${reply}'\n`);
    expect(await check(sshd)).toMatchObject({ code: 0, outcome: 'ok', receipt: 'c2b91a', fence_attested: false });
  });

  test('fails at auth with the wrong key', async () => {
    const result = await check(await startSshd(), { identityFile: makeKey().file });
    expect(result).toMatchObject({ code: 1, outcome: 'failed', stage: 'auth' });
  });

  test('fails at host_key when the host key has changed', async () => {
    const sshd = await startSshd();
    editFile(sshd.knownHostsFile, (line) => line.replace(/ssh-ed25519 \S+/, makeKey().publicKey));
    expect(await check(sshd)).toMatchObject({ code: 3, outcome: 'failed', stage: 'host_key' });
    expect(sshd.log()).toBe('');
  });

  test('fails at connect when it has stopped', async () => {
    const sshd = await startSshd();
    await sshd.stop();
    expect(await check(sshd)).toMatchObject({ code: 2, outcome: 'failed', stage: 'connect' });
  });
});

describe('the real HTTP canary', () => {
  async function check({ scheme, key, trusted = true }) {
    const [secret, tls] = [generateSecret(), makeCertificate()];
    const flags = scheme === 'https' ? [`--tls-cert=${tls.certFile}`, `--tls-key=${tls.keyFile}`] : [];
    const canary = await startHttpCanary([`--secret-file=${secretFile(secret)}`, ...flags]);
    expect(new URL(canary.url).protocol).toBe(`${scheme}:`);
    const world = await unlockedWorld(
      { targets: { 'canary-api': { url: canary.url } }, checks: { http_canary: { target_alias: 'canary-api' } } },
      { keys: { '127.0.0.1': key ?? secret }, ca: (trusted ? tls : makeCertificate()).ca },
    );
    const { code, of, stdout, stderr } = await world.credentialed();
    const served = await canary.stop();
    for (const value of [secret, key ?? secret]) {
      expect(stdout + stderr + world.stateText() + served.stdout + served.stderr).not.toContain(value);
    }
    return { code, ...of.http_canary, requests: canary.requests().filter(({ probe }) => !probe) };
  }

  test.each(['http', 'https'])('gets the key that the gateway injects, over %s', async (scheme) => {
    const result = await check({ scheme });
    expect(result).toMatchObject({ code: 0, outcome: 'ok', http_status: 200 });
    expect(result.requests).toMatchObject([{ reason: 'accepted', request_id: result.request_id }]);
  });

  test.each(['http', 'https'])('answers 401 to the wrong key, once, over %s', async (scheme) => {
    expect(await check({ scheme, key: generateSecret() })).toMatchObject({
      code: 1,
      stage: 'upstream_response',
      http_status: 401,
      requests: [{ reason: 'wrong_credential' }],
    });
  });

  test('is sent nothing when its certificate is not trusted', async () => {
    expect(await check({ scheme: 'https', trusted: false })).toMatchObject({ code: 1, stage: 'tls', requests: [] });
  });
});
