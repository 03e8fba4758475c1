import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parsePublicKey } from '../../src/canary/public-key.ts';
import { sshSetup } from '../../src/canary/ssh-setup.ts';
import { makeKey, preparePrivilegeSeparation } from '../support/sshd.ts';
import { cli, ROOT, run, tempDir } from '../support/system.ts';

/** A host under a temporary prefix. Its sshd is real; the programs that would change this machine only take notes. */
function makeHost({ include = true, more = '', passwd = '' } = {}) {
  preparePrivilegeSeparation();
  const [prefix, bin, key, hostKey] = [tempDir(), tempDir(), makeKey(), makeKey()];
  mkdirSync(join(prefix, 'etc/ssh'), { recursive: true });
  const first = include ? `Include ${prefix}/etc/ssh/sshd_config.d/*.conf` : '';
  writeFileSync(join(prefix, 'etc/ssh/sshd_config'), `${first}\nHostKey ${hostKey.file}\n${more}`);
  writeFileSync(join(bin, 'passwd'), passwd);
  writeFileSync(join(bin, 'calls'), '');
  const note = (name) => `echo "${name} $*" >>${bin}/calls`;
  const programs = {
    getent: `grep "^$2:" ${bin}/passwd`,
    useradd: `${note('useradd')}; echo "$9:x:999:999::$4:$6" >>${bin}/passwd`,
    chown: note('chown'),
    systemctl: note('systemctl'),
    sshd: `exec /usr/sbin/sshd -h ${hostKey.file} "$@"`,
  };
  for (const [name, code] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\n${code}\n`, { mode: 0o755 });
  const env = { PATH: `${bin}:/usr/bin:/bin` };
  return {
    env,
    bin,
    setup: (options) =>
      sshSetup({ publicKey: key.publicKey, deployDir: join(ROOT, 'deploy/canary'), prefix, ...options }),
    canary: (...flags) =>
      cli(['canary', 'ssh', `--public-key=${key.publicFile}`, `--prefix=${prefix}`, ...flags], { env }),
    calls: () => readFileSync(join(bin, 'calls'), 'utf8').split('\n').slice(0, -1),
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
    `chown gateway-health ${paths.log}`,
    'systemctl try-reload-or-restart ssh.service',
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
  expect(host.calls().at(-1)).toBe('systemctl restart gateway-health-sshd.service');
});

test.each([
  ['sshd would not read the drop-in', { include: false }, 'does not apply'],
  ['sshd_config is already broken', { more: 'Nonsense yes\n' }, 'nothing was changed'],
  ["the account is someone else's", { passwd: 'gateway-health:x:1:1::/home/person:/bin/sh\n' }, 'lock someone out'],
])('no drop-in is left and sshd is not reloaded when %s', async (_, options, message) => {
  const host = makeHost(options);
  expect(await host.canary('--install')).toMatchObject({ code: 64, stderr: expect.stringContaining(message) });
  expect(existsSync(host.setup().paths.dropIn)).toBe(false);
  expect(host.calls().join()).not.toContain('systemctl');
});

test('a failed reload is not reported as ready', async () => {
  const host = makeHost();
  writeFileSync(join(host.bin, 'systemctl'), '#!/bin/sh\nexit 1\n');
  expect(await host.canary('--install')).toMatchObject({
    code: 64,
    stdout: '',
    stderr: expect.stringContaining('reload'),
  });
});

test.each([
  ['--prefix=/tmp/a b"$(x)', '--prefix may hold only'],
  ['--own-sshd=ssh', 'must be a port'],
])('%s is refused', async (flag, message) => {
  expect(await makeHost().canary(flag)).toMatchObject({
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
