import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { httpPaths, httpSetup } from '../../src/canary/http-installer.ts';
import { cli, freePort, ROOT, start } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { bearer, post, rsaKey, secretFile, standInHost } from './support.ts';

const SECRET = 'planted-secret-Zq81-do-not-print';

/** A stand-in host on which `systemctl restart` has the test run the installed unit's command line. */
async function makeHost(options) {
  const [host, port, tls] = [standInHost(options), await freePort(), makeCertificate()];
  const paths = httpPaths(host.prefix);
  const http = (...flags) => cli(['canary', 'http', ...flags], { env: host.env });
  const restarts = () => host.calls().filter((call) => call.startsWith('systemctl restart')).length;
  let service;
  async function install(...flags) {
    const earlier = restarts();
    const installer = http('--install', `--prefix=${host.prefix}`, `--listen-address=127.0.0.1:${port}`, ...flags);
    await service?.stop();
    await vi.waitUntil(() => restarts() > earlier, { timeout: 30_000 });
    service = start('/bin/sh', ['-c', `exec ${readFileSync(paths.unit, 'utf8').match(/^ExecStart=(.*)$/m)[1]}`]);
    return installer;
  }
  const tlsFlags = [`--tls-cert=${tls.certFile}`, `--tls-key=${tls.keyFile}`];
  const status = async (headers, scheme = 'https') =>
    (await post(`${scheme}://127.0.0.1:${port}/agent-gateway-canary`, headers, tls.ca)).status;
  return { ...host, paths, tls, tlsFlags, port, http, install, status };
}

const secretIn = (...path) => readFileSync(join(...path), 'utf8').trim();

test('one command gives a working service, which takes new secrets as it runs, and another removes it', async () => {
  const host = await makeHost();
  const { paths } = host;
  const installed = await host.install(...host.tlsFlags, '--header=X-Api-Key');
  const secret = secretIn(paths.secrets, 'default');
  expect(installed).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('is ready') });
  expect(installed.stdout + readFileSync(paths.unit, 'utf8')).not.toContain(secret);
  expect(await host.status({ 'x-api-key': secret })).toBe(200);
  const modes = [paths.home, paths.secrets, paths.key].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o750, 0o700, 0o600]);
  expect(host.calls()).toContain(`chown -hR agent-gateway-canary ${paths.secrets} ${paths.cert} ${paths.key}`);
  expect(host.calls()).toContain('systemctl enable agent-gateway-canary.service');

  await host.http('--generate-secret', `--secret-file=${paths.secrets}/laptop-2`);
  await expect.poll(() => host.status({ 'x-api-key': secretIn(paths.secrets, 'laptop-2') })).toBe(200);

  const uninstall = () => host.http('--uninstall', `--prefix=${host.prefix}`);
  expect([(await uninstall()).code, (await uninstall()).code, host.files()]).toEqual([0, 0, []]);
  expect(host.calls().filter((call) => /disable|userdel/.test(call))).toEqual([
    'systemctl disable --now agent-gateway-canary.service',
    'userdel agent-gateway-canary',
  ]);
});

test('installing keeps the secret and certificate of a service set up by hand, and then its own', async () => {
  const host = await makeHost();
  mkdirSync(host.paths.home, { recursive: true });
  for (const [name, text] of Object.entries({ secret: SECRET, 'cert.pem': host.tls.cert, 'key.pem': host.tls.key })) {
    writeFileSync(join(host.paths.home, name), text);
  }
  expect(await host.install()).toMatchObject({ code: 0 });
  expect(await host.status(bearer(SECRET))).toBe(200);
  expect(await host.install('--behind-proxy', `--secret-file=${secretFile(`${SECRET}2`, 'two')}`)).toMatchObject({
    code: 0,
  });
  for (const secret of [SECRET, `${SECRET}2`]) expect(await host.status(bearer(secret), 'http')).toBe(200);
  expect(existsSync(join(host.paths.secrets, 'default'))).toBe(false);
  expect(host.calls().filter((call) => call.startsWith('useradd'))).toHaveLength(1);
});

test('a service that exits is not reported as ready', async () => {
  const host = await makeHost();
  host.program('systemctl', '[ "$1" != is-active ]');
  const flags = ['--install', '--behind-proxy', `--prefix=${host.prefix}`, `--listen-address=127.0.0.1:${host.port}`];
  expect(await host.http(...flags)).toMatchObject({
    code: 64,
    stdout: '',
    stderr: expect.stringContaining('journalctl'),
  });
});

test.each([
  ['no certificate', {}, () => [], 'only over HTTPS'],
  [
    'a pair that cannot work',
    {},
    ({ tlsFlags }) => [tlsFlags[0], `--tls-key=${secretFile(rsaKey())}`],
    'does not belong',
  ],
  [
    'a secret whose name the service would pass over',
    {},
    ({ tlsFlags }) => [...tlsFlags, `--secret-file=${secretFile(SECRET, '.canary-secret')}`],
    'rename it',
  ],
  [
    "someone else's account",
    { passwd: 'agent-gateway-canary:x:1:1::/home/a:/bin/sh\n' },
    (host) => host.tlsFlags,
    'its home is not',
  ],
])('nothing is installed with %s', async (_, options, flags, message) => {
  const host = await makeHost(options);
  const result = await host.http(
    '--install',
    `--prefix=${host.prefix}`,
    `--listen-address=127.0.0.1:${host.port}`,
    ...flags(host),
  );
  expect(result).toMatchObject({ code: 64, stderr: expect.stringContaining(message) });
  expect([host.files(), host.calls().filter((call) => !call.endsWith('daemon-reload'))]).toEqual([[], []]);
});

test('the unit keeps an odd path as text, listens on 8443 by default, and may bind a low port only if asked', async () => {
  const { prefix, tls } = await makeHost();
  const unit = async (options) =>
    (
      await httpSetup({
        prefix,
        tlsCert: tls.certFile,
        tlsKey: tls.keyFile,
        deployDir: join(ROOT, 'deploy/canary'),
        program: ['/a b/%h"$&'],
        ...options,
      })
    ).unit;
  const usual = await unit({ defaultAddress: true });
  expect(usual).toContain('\nExecStart="/a b/%%h\\"$$&" canary http ');
  expect(usual).toContain(' --listen-address=0.0.0.0:8443 ');
  expect(usual).not.toContain('CAP_');
  expect(await unit({ listenAddress: '[::]:443' })).toContain('\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n');
});
