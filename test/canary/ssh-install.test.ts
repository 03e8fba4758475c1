import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parsePublicKey, renderInstaller, sshSetup } from '../../src/canary/ssh-installer.ts';
import { editFile, makeKey, SSHD } from '../support/sshd.ts';
import { cli, ROOT, run } from '../support/system.ts';
import { standInHost } from './support.ts';

/** A stand-in host whose sshd is real, and only reads config. `before` is a drop-in that sorts ahead of the canary's. */
function makeHost({ include = true, more = '', before = '', groups = 'gateway-health', type, ...accounts } = {}) {
  const [host, key, hostKey] = [standInHost(accounts), makeKey(type), makeKey()];
  const { prefix, env } = host;
  const folder = join(prefix, 'etc/ssh/sshd_config.d');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, '00-before.conf'), before);
  writeFileSync(join(prefix, 'etc/ssh/sshd_config'), `${include ? `Include ${folder}/*.conf` : ''}\n${more}`);
  // As root, sshd would want its folder on this machine, outside the prefix.
  const asRoot = process.getuid() === 0;
  if (asRoot) for (const path of [prefix, dirname(hostKey.file), hostKey.file]) chmodSync(path, 0o755);
  host.program('sshd', `exec ${asRoot ? 'setpriv --reuid=65534' : ''} ${SSHD} -h ${hostKey.file} "$@"`);
  host.program('id', `echo ${groups}`);
  const ssh = (...flags) => cli(['canary', 'ssh', `--prefix=${prefix}`, ...flags], { env });
  const settings = { keys: [`${key.publicKey} key`], deployDir: join(ROOT, 'deploy/canary'), prefix };
  return {
    ...host,
    key,
    ssh,
    setup: (options) => sshSetup({ ...settings, ...options }),
    /** What `--install` runs. */
    install: () => run('/bin/sh', ['-c', renderInstaller(settings)], { env }),
    canary: (...flags) => ssh(`--public-key=${key.publicFile}`, ...flags),
  };
}

const onDisk = (files) =>
  files.map(({ path }) => ({ path, mode: statSync(path).mode & 0o777, content: readFileSync(path, 'utf8') }));

test('the printed script needs no Node, and installs the very files that the fence tests run', async () => {
  const host = makeHost();
  const { files, paths } = host.setup();
  const { stdout: script } = await host.canary();
  expect([existsSync(paths.command), host.calls()]).toEqual([false, []]);

  expect(await run('/bin/dash', [], { input: `umask 077\n${script}`, env: host.env })).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(onDisk(files)).toEqual(files);
  expect(statSync(paths.home).mode & 0o777).toBe(0o755);
  expect(host.calls()).toEqual([
    `useradd --system --no-create-home --home-dir ${paths.home} --shell /bin/sh --password * gateway-health`,
    `chown root ${paths.home}`,
    `chown gateway-health ${paths.log}`,
    'systemctl try-reload-or-restart ssh.service',
    'systemctl is-active --quiet ssh.service ssh.socket sshd.service sshd.socket',
  ]);
});

test('installing again mends the files, keeps the receipts and adds no second account', async () => {
  const host = makeHost();
  const { files, paths } = host.setup();
  await host.canary('--install');
  writeFileSync(paths.log, 'a receipt\n');
  writeFileSync(paths.authorizedKeys, makeKey().publicKey);
  expect(await host.canary('--install')).toMatchObject({ code: 0 });
  expect(onDisk(files)).toEqual(files);
  expect(readFileSync(paths.log, 'utf8')).toBe('a receipt\n');
  expect(host.calls().filter((call) => call.startsWith('useradd'))).toHaveLength(1);
});

test("--own-sshd installs a unit and leaves the host's sshd alone", async () => {
  const host = makeHost({ include: false });
  const { files, paths } = host.setup({ ownSshdPort: 2222 });
  expect(await host.canary('--install', '--own-sshd=2222')).toMatchObject({ code: 0 });
  expect(onDisk(files)).toEqual(files);
  expect(files.at(-1).content).toContain(`ExecStart=/usr/sbin/sshd -D -e -f ${paths.sshdConfig}\n`);
  expect(existsSync(host.setup().paths.dropIn)).toBe(false);
  expect(host.calls()).toContain('systemctl restart gateway-health-sshd.service');
});

test.each([
  ['sshd would not read the drop-in', { include: false }, 'does not apply'],
  ['sshd_config is already broken', { more: 'Nonsense yes\n' }, 'nothing was changed'],
  ["the account is someone else's", { passwd: 'gateway-health:x:1:1::/home/person:/bin/sh\n' }, 'lock someone out'],
  ['AllowUsers leaves the account out', { more: 'AllowUsers admin gateway\n' }, 'AllowUsers leaves out'],
  ['AllowGroups leaves it out', { more: 'AllowGroups wheel\n' }, 'AllowGroups has no group'],
  ['DenyUsers covers it', { more: 'AllowUsers gateway-health\nDenyUsers a gateway-*@*\n' }, 'DenyUsers covers'],
  ['DenyGroups covers it', { more: 'DenyGroups robot?\n', groups: 'gateway-health robots' }, 'DenyGroups covers'],
  ['a later Match keeps it out', { more: 'Match User *,!admin\n  MaxSessions 0\n' }, 'MaxSessions 0'],
  ['it would be in a chroot', { more: 'ChrootDirectory /srv\n' }, 'ChrootDirectory'],
  ['keys are off', { more: 'PubkeyAuthentication no\n' }, 'PubkeyAuthentication no'],
  ["the key's type is off", { more: 'PubkeyAcceptedAlgorithms -ssh-ed25519\n' }, 'leaves out the type'],
  ['the key is too short', { more: 'RequiredRSASize 4096\n', type: 'rsa' }, 'RequiredRSASize'],
  ['the list of revoked keys is missing', { more: 'RevokedKeys /no/such/list\n' }, 'RevokedKeys'],
  [
    'an earlier Match forces another command',
    { before: 'Match User *\n  ForceCommand true\n' },
    'overrides ForceCommand',
  ],
  ...[
    'User gateway-*',
    'Address 10.0.0.0/8',
    'Address !10.1.*,10.2.*',
    'Address *,!127.0.0.1',
    'Address fd00::/8',
    'Host *.example LocalPort 2200',
  ].map((criteria) => [
    `an earlier Match ${criteria} allows a TTY`,
    { before: `Match ${criteria}\n  PermitTTY yes\n` },
    'an earlier Match block overrides PermitTTY for',
  ]),
])('no drop-in is left and sshd is not reloaded when %s', async (_, options, message) => {
  const host = makeHost(options);
  expect(await host.install()).toMatchObject({ code: 64, stderr: expect.stringContaining(message) });
  expect(host.files()).toEqual(['etc/ssh/sshd_config', 'etc/ssh/sshd_config.d/00-before.conf']);
  expect(host.calls().join()).not.toContain('systemctl');
});

test.each([
  [
    'lists that admit the account',
    { more: 'AllowUsers a gateway-*@10.*\nAllowGroups b ssh\nDenyUsers c\n', groups: 'x ssh' },
  ],
  ['a lax Match that exempts it', { before: 'Match Address 10.0.0.0/8 User *,!gateway-health\n  PermitTTY yes\n' }],
  ['a lax Match that comes later', { more: 'X11Forwarding yes\nMatch Address 10.0.0.0/8\n  PermitTTY yes\n' }],
  ['an RSA key, and no key revoked', { type: 'rsa', more: 'RevokedKeys /dev/null\n' }],
])('the canary is ready with %s', async (_, options) => {
  expect(await makeHost(options).install()).toMatchObject({ code: 0, stderr: '' });
});

test('a rule that keeps out only some clients is a warning', async () => {
  expect(await makeHost({ more: 'Match Address 10.0.0.0/8\n  DenyUsers *\n' }).install()).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^warning: for addr=10.0.0.0,.* DenyUsers covers/),
  });
});

test.each([
  ['usr/local/libexec', 0o750, 'is closed to gateway-health'],
  ['etc', 0o775, 'sshd would ignore the keys'],
])('a folder %s with a mode that stops the login is refused', async (name, mode, message) => {
  const host = makeHost();
  mkdirSync(join(host.prefix, name), { recursive: true });
  chmodSync(join(host.prefix, name), mode);
  expect(await host.install()).toMatchObject({ code: 64, stderr: expect.stringContaining(message) });
});

test.each([
  ['a nologin shell', '/usr/sbin/nologin', '*:20000:::::', ['usermod --shell /bin/sh gateway-health']],
  ['a lock', '/bin/sh', '!*:20000:::::', ['usermod --password * gateway-health']],
  ['an expiry date', '/bin/sh', '*:20000:::::1', ['chage --lastday -1 --maxdays -1 --expiredate -1 gateway-health']],
  ['nothing wrong', '/bin/sh', '*:20000:0:99999:7::', []],
])('an account with %s gets the repair that it needs', async (_, shell, shadow, repairs) => {
  const host = makeHost({ shadow: `gateway-health:${shadow}:\n` });
  writeFileSync(join(host.bin, 'passwd'), `gateway-health:x:9:9::${host.setup().paths.home}:${shell}\n`);
  expect(await host.install()).toMatchObject({ code: 0 });
  expect(host.calls().filter((call) => /^(user|chage)/.test(call))).toEqual(repairs);
});

test("other laptops' keys are kept and fenced again, even by installers that run together, until replaced", async () => {
  const host = makeHost();
  const { paths } = host.setup();
  const [narrow, loose, ...added] = Array.from({ length: 5 }, () => makeKey());
  const line = (key, options = '') => `restrict,command="${paths.command}"${options} ${key.publicKey} key`;
  const lines = () => readFileSync(paths.authorizedKeys, 'utf8').trimEnd().split('\n');
  await host.canary('--install', `--public-key=${narrow.publicFile}`, `--public-key=${loose.publicFile}`);
  editFile(paths.authorizedKeys, (text) =>
    `# fleet\r\n${text}`
      .replace(line(narrow), line(narrow, ',from="10.*"'))
      .replace(line(loose), line(loose, ',pty'))
      .trim(),
  );
  await Promise.all([narrow, ...added].map((key) => host.ssh('--install', `--public-key=${key.publicFile}`)));
  const expected = ['# fleet', line(narrow, ',from="10.*"'), ...[host.key, loose, ...added].map((key) => line(key))];
  expect(lines().sort()).toEqual(expected.sort());

  await host.canary('--install', '--replace-keys');
  expect(lines()).toEqual([line(host.key)]);
});

test('a refusal leaves a working canary as it was', async () => {
  const host = makeHost();
  const { files, paths } = host.setup();
  await host.install();
  appendFileSync(paths.sshdConfig, 'AllowGroups wheel\n');
  expect(await host.ssh('--install', '--replace-keys', `--public-key=${makeKey().publicFile}`)).toMatchObject({
    code: 64,
  });
  expect(onDisk(files)).toEqual(files);
});

test('uninstalling removes both kinds of set-up and the account, keeps the receipts, and can be repeated', async () => {
  const host = makeHost();
  const before = host.files();
  await host.install();
  await host.canary('--install', '--own-sshd=2222');
  const installed = host.calls().length;
  const { stdout: script } = await host.canary();
  expect(await run('/bin/dash', ['-s', '--', '--uninstall'], { input: script, env: host.env })).toMatchObject({
    code: 0,
  });
  expect(host.files()).toEqual([...before, 'var/log/gateway-health.log']);
  expect(host.calls().slice(installed)).toEqual([
    'systemctl disable --now gateway-health-sshd.service',
    'systemctl daemon-reload',
    `chown root ${host.setup().paths.log}`,
    'userdel gateway-health',
    'systemctl try-reload-or-restart ssh.service',
  ]);
  expect(await host.ssh('--uninstall')).toMatchObject({ code: 0, stderr: '' });
});

test("uninstalling leaves someone else's account of that name", async () => {
  const host = makeHost({ passwd: 'gateway-health:x:1:1::/home/person:/bin/sh\n' });
  expect([(await host.ssh('--uninstall')).code, host.calls()]).toEqual([0, []]);
});

test('an sshd that is not running is not reported as ready', async () => {
  const host = makeHost();
  host.program('systemctl', '[ "$1" != is-active ]');
  for (const flags of [[], ['--own-sshd=2222']]) {
    expect(await host.canary('--install', ...flags)).toMatchObject({ code: 64, stdout: '' });
  }
});

test('a failed reload is not reported as ready', async () => {
  const host = makeHost();
  writeFileSync(join(host.bin, 'systemctl'), '#!/bin/sh\nexit 1\n');
  expect(await host.install()).toMatchObject({
    code: 64,
    stdout: '',
    stderr: expect.stringContaining('reload'),
  });
});

test.each([
  ['--prefix=/tmp/a b"$(x)', '--prefix may hold only'],
  ['--own-sshd=ssh', 'must be a port'],
])('%s is refused', async (flag, message) => {
  expect(await cli(['canary', 'ssh', `--public-key=${makeKey().publicFile}`, flag])).toMatchObject({
    code: 64,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test('a private key is refused and not shown', async () => {
  expect(await cli(['canary', 'ssh', `--public-key=${makeKey().file}`])).toMatchObject({
    code: 64,
    stdout: '',
    stderr: 'error: --public-key names a private key, which belongs in the vault alone; give the .pub file\n',
  });
});

test.each(['ed25519', 'ecdsa', 'rsa'])('an %s key is taken without its comment, BOM or CRLF', (type) => {
  const { publicKey } = makeKey(type);
  expect(parsePublicKey(`\uFEFF${publicKey} $(reboot) END_OF_FILE\r\n`)).toBe(publicKey);
});

test.each([
  ['nothing', () => ''],
  ['two keys', (key) => `${key} one\n${key}`],
  ['options', (key) => `pty ${key}`],
  ['a key cut short', (key) => key.slice(0, -8)],
  ['the wrong type', (key) => key.replace('ssh-ed25519', 'ssh-rsa')],
])('a key file with %s is refused', (_, change) => {
  expect(() => parsePublicKey(change(makeKey().publicKey))).toThrow('must hold one');
});
