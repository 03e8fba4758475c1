import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { editFile, makeKey, startSshd } from '../support/sshd.ts';
import { run } from '../support/system.ts';

const REPLY = /^\{"check":"agent-gateway-ssh","result":"ok","receipt":"[0-9a-f]{16}","fence":"\w+"\}\n$/;
const without = (keyword) => (text) => text.replace(new RegExp(`^ +${keyword} .*\n`, 'm'), '');
const bareKey = (line) => line.slice(line.indexOf('ssh-ed25519'));
const keysOnly = (text) => text.replace(/^ {2}(?!AuthorizedKeysFile).*\n/gm, '');

/** What the server logged about one login, such as `open key-line`, once the reply is seen to agree. */
async function fenceOf(sshd, options) {
  const { stdout, code } = await sshd.ssh(['true'], options);
  const { receipt, fence } = JSON.parse(stdout);
  const logged = sshd.log().match(`receipt=${receipt} fence=(.*)`)[1];
  expect([code, logged.split(' ')[0]]).toEqual([0, fence]);
  return logged;
}

/** What the real client manages to do with the canary's key. */
async function abilities(sshd) {
  const web = createServer((_, response) => response.end('reached')).listen(0, '127.0.0.1');
  await once(web, 'listening');
  onTestFinished(() => web.close());
  const target = `127.0.0.1:${web.address().port}`;
  const remote = ['-o', 'ExitOnForwardFailure=yes', '-R', `127.0.0.1:0:${target}`];
  const [command, shell, tty, local, reverse, sftp] = await Promise.all([
    sshd.ssh(['echo ran-$((6*7))']),
    sshd.ssh([], { input: 'echo ran-$((6*7))\n' }),
    sshd.ssh(['true'], { flags: ['-tt'] }),
    sshd.ssh([], { flags: ['-W', target], input: 'GET / HTTP/1.0\r\n\r\n' }),
    sshd.ssh(['true'], { flags: remote }),
    run('sftp', [...sshd.clientFlags, '-b', '-', '127.0.0.1'], { input: 'pwd\n' }),
  ]);
  return {
    command: command.stdout.includes('ran-42'),
    shell: shell.stdout.includes('ran-42'),
    tty: !tty.stderr.includes('PTY allocation request failed'),
    localForward: local.stdout.includes('reached'),
    remoteForward: reverse.stderr.includes('Allocated port'),
    sftp: sftp.stdout.includes('Remote working directory'),
  };
}

describe('the real client', () => {
  test.each([
    ['is refused everything by the set-up', {}, false],
    ['is refused everything by the key line alone', { dropIn: keysOnly }, false],
    ['is refused everything by the drop-in alone', { keyLine: bareKey }, false],
    ['can do everything once both are gone', { dropIn: keysOnly, keyLine: bareKey }, true],
  ])('%s', async (_, options, can) => {
    const expected = { command: can, shell: can, tty: can, localForward: can, remoteForward: can, sftp: can };
    expect(await abilities(await startSshd(options))).toEqual(expected);
  });
});

describe('the forced command', () => {
  test.each([false, true])(
    'prints one line with a fresh receipt that is in its log (own sshd: %s)',
    async (ownSshd) => {
      const sshd = await startSshd({ ownSshd });
      const logins = [await sshd.ssh(['true']), await sshd.ssh(['true'])];
      for (const login of logins)
        expect(login).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(REPLY) });
      const [first, second] = logins.map(({ stdout }) => JSON.parse(stdout).receipt);
      expect(first).not.toBe(second);
      const line = (receipt) => `\\d{4}-\\d\\d-\\d\\dT[\\d:]{8}Z receipt=${receipt} fence=closed\n`;
      expect(sshd.log()).toMatch(new RegExp(`^${line(first)}${line(second)}$`));
    },
  );

  test("neither runs, echoes nor logs the client's command or input", async () => {
    const sshd = await startSshd();
    const planted = join(sshd.prefix, 'planted');
    const { stdout, stderr } = await sshd.ssh([`"; touch ${planted}; $(touch ${planted}) %s`], { input: 'planted\n' });
    expect(stdout).toMatch(REPLY);
    expect(stderr + sshd.log()).not.toContain('planted');
    expect(existsSync(planted)).toBe(false);
  });

  test('does not say ok when it cannot write its log', async () => {
    const sshd = await startSshd();
    rmSync(sshd.paths.log);
    mkdirSync(sshd.paths.log);
    const { code, stdout, stderr } = await sshd.ssh(['true']);
    expect([code, stderr]).toEqual([1, '']);
    expect(JSON.parse(stdout)).toEqual({ check: 'agent-gateway-ssh', result: 'error', fence: 'closed' });
  });

  test('does not say ok when it cannot make a receipt', async () => {
    const sshd = await startSshd();
    editFile(sshd.paths.command, (script) => script.replace('/dev/urandom', '/dev/null'));
    expect(await sshd.ssh(['true'])).toMatchObject({ code: 1, stdout: expect.stringContaining('"result":"error"') });
  });
});

describe('the key line', () => {
  const option = (text) => (line) => line.replace('restrict', `restrict,${text}`);

  test.each([
    ['no restrict', (line) => line.replace('restrict,', '')],
    ['no command', (line) => line.replace(/,command="[^"]*"/, '')],
    ['another command', (line) => line.replace(/command="[^"]*"/, 'command="/bin/sh"')],
    ['its options moved to the comment', (line) => `${bareKey(line).trim()} ${line}`],
    ['restrict only inside a quoted value', (line) => line.replace('restrict', 'from="127.0.0.1,restrict,x"')],
    ['an unrestricted copy after it', (line) => line + bareKey(line)],
    ['a second, unrestricted key with no final newline', (line) => `${line}  ${makeKey().publicKey}`],
    ...['pty', 'PTY', 'port-forwarding', 'agent-forwarding', 'X11-forwarding', 'user-rc', 'tunnel="0"'].map((text) => [
      `restrict,${text}`,
      option(text),
    ]),
  ])('is open with %s', async (_, keyLine) => {
    expect(await fenceOf(await startSshd({ keyLine }))).toBe('open key-line');
  });

  test.each([
    ['options that only narrow it', option('from="127.0.0.1,::1",no-pty,expiry-time="29991231"')],
    ['comments, blank lines and CRLF', (line) => `# the canary\r\n\r\n${line.trim()}\r\n`],
    ['a second fenced key', (line) => line.replace(/ssh-ed25519 \S+/, makeKey().publicKey) + line],
  ])('stays closed with %s', async (_, keyLine) => {
    expect(await fenceOf(await startSshd({ keyLine }))).toBe('closed');
  });
});

describe("sshd's settings", () => {
  test('are open without any one line of the drop-in, or the login is refused', async () => {
    const { paths } = await startSshd();
    const keywords = readFileSync(paths.dropIn, 'utf8').match(/(?<=^ {2})\w+/gm);
    expect(keywords).toHaveLength(14);
    for (const keyword of keywords) {
      const sshd = await startSshd({ dropIn: without(keyword) });
      if (keyword === 'AuthorizedKeysFile') expect((await sshd.ssh(['true'])).stderr).toContain('Permission denied');
      else expect(await fenceOf(sshd), keyword).toMatch(/^open .*(drop-in|force-command)/);
    }
  });

  test('are open when an earlier Match block overrides the drop-in', async () => {
    const sshd = await startSshd({ before: 'Match Address 127.0.0.1\n  PermitTTY yes\n' });
    expect(await fenceOf(sshd)).toBe('open sshd-settings');
  });

  test('stay closed when only global settings and other users are lax', async () => {
    const before = 'X11Forwarding yes\nTrustedUserCAKeys /dev/null\nMatch User someone-else\n  PermitTTY yes\n';
    expect(await fenceOf(await startSshd({ before }))).toBe('closed');
  });

  test('are open when the drop-in is deleted under a running sshd', async () => {
    const sshd = await startSshd();
    rmSync(sshd.paths.dropIn);
    expect(await fenceOf(sshd)).toBe('open drop-in sshd-settings');
  });

  test('are not taken on trust: a TTY that the running sshd granted is a finding of its own', async () => {
    // Only root's sshd can hand over a terminal. For anyone else it sets the variable that a terminal would bring.
    const asRoot = process.getuid() === 0;
    const before = asRoot ? '' : 'Match Address 127.0.0.1\n  SetEnv SSH_TTY=/dev/pts/0\n';
    const sshd = await startSshd({ before, dropIn: without('PermitTTY') });
    editFile(sshd.authorizedKeysFile, (line) => line.replace('restrict', 'restrict,pty'));
    editFile(sshd.paths.dropIn, (text) => `${text}  PermitTTY no\n`);
    expect(await fenceOf(sshd, { flags: asRoot ? ['-tt'] : [] })).toBe('open tty key-line');
  });

  test('are open when the files were mended but the running sshd takes keys from elsewhere', async () => {
    const sshd = await startSshd({ dropIn: (text) => text.replace('authorized_keys', 'other_keys') });
    const line = readFileSync(sshd.authorizedKeysFile, 'utf8');
    writeFileSync(join(sshd.paths.home, 'other_keys'), bareKey(line));
    writeFileSync(sshd.authorizedKeysFile, `# ${line}${line.replace(/ssh-ed25519 \S+/, makeKey().publicKey)}`);
    editFile(sshd.paths.dropIn, (text) => text.replace('other_keys', 'authorized_keys'));
    expect(await fenceOf(sshd)).toBe('open other-credential');
  });

  test('are unknown when the main config cannot be read, which hides no removed restriction', async () => {
    const sshd = await startSshd();
    rmSync(sshd.paths.sshdConfig);
    expect(await fenceOf(sshd)).toBe('unknown sshd-settings-unreadable');
    editFile(sshd.paths.dropIn, without('AllowTcpForwarding'));
    expect(await fenceOf(sshd)).toBe('open drop-in sshd-settings-unreadable');
  });
});
