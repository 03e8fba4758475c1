import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { vi } from 'vitest';
import { sshSetup } from '../../src/canary/ssh-installer.ts';
import { freePort, ROOT, run, start, tempDir } from './system.ts';

/** The server under test. CI runs the SSH tests again with a newer one. */
export const SSHD = process.env.TEST_SSHD ?? '/usr/sbin/sshd';

export function makeKey(type = 'ed25519') {
  const file = join(tempDir(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', type, '-N', '', '-C', '', '-f', file]);
  return { file, publicFile: `${file}.pub`, publicKey: readFileSync(`${file}.pub`, 'utf8').trim() };
}

export const editFile = (file, change) => writeFileSync(file, change(readFileSync(file, 'utf8')));

/** sshd run as root wants this empty folder, which its service would have made. */
export function preparePrivilegeSeparation() {
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
}

function writeFile(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

/**
 * A real sshd on loopback with the product's set-up under a temporary prefix, fencing the user who runs the tests.
 * `keyLine` and `dropIn` edit those files' text before it starts, and `before` is config that precedes the drop-in.
 * Outside the fence the server allows a shell, a TTY, forwarding and sftp.
 */
export async function startSshd({ keyLine = String, dropIn = String, before = '', ownSshd = false } = {}) {
  const prefix = tempDir();
  const [port, user, identity, hostKey] = [await freePort(), userInfo().username, makeKey(), makeKey()];
  const { files, paths } = sshSetup({
    keys: [identity.publicKey],
    deployDir: join(ROOT, 'deploy/canary'),
    account: user,
    prefix,
    ownSshdPort: ownSshd ? port : undefined,
  });
  for (const { path, content, mode } of files) writeFile(path, content, mode);
  writeFile(paths.log, '');
  // The forced command asks the host's sshd for its settings, which here is the one under test.
  editFile(paths.command, (script) => script.replace(/^PATH=.*/m, (line) => `${line}\nPATH=${dirname(SSHD)}:$PATH`));
  editFile(paths.authorizedKeys, keyLine);
  editFile(paths.dropIn, dropIn);
  if (!ownSshd) {
    const folder = dirname(paths.dropIn);
    writeFile(join(folder, '00-before.conf'), before);
    writeFile(paths.sshdConfig, `Include ${folder}/*.conf\nPort ${port}\nPidFile none\nSubsystem sftp internal-sftp\n`);
  }
  const knownHostsFile = join(prefix, 'known_hosts');
  writeFile(knownHostsFile, `[127.0.0.1]:${port} ${hostKey.publicKey}\n`);

  preparePrivilegeSeparation();
  // StrictModes refuses any path under /tmp, and a HOME of its own keeps the user's shell start-up files out.
  const settings = ['ListenAddress=127.0.0.1', 'StrictModes=no', `SetEnv=HOME=${prefix}`];
  const flags = settings.flatMap((setting) => ['-o', setting]);
  const server = start(SSHD, ['-D', '-e', '-f', paths.sshdConfig, '-h', hostKey.file, ...flags]);
  const listening = () => {
    if (!server.stderr.includes('Server listening')) throw new Error(`sshd is not listening: ${server.stderr}`);
  };
  await vi.waitFor(listening, { timeout: 30_000, interval: 10 });

  const clientSettings = [
    `Port=${port}`,
    `User=${user}`,
    `IdentityFile=${identity.file}`,
    `UserKnownHostsFile=${knownHostsFile}`,
    'IdentitiesOnly=yes',
    'IdentityAgent=none',
    'BatchMode=yes',
    'KexAlgorithms=curve25519-sha256',
  ];
  const clientFlags = ['-F', '/dev/null', ...clientSettings.flatMap((setting) => ['-o', setting])];
  return {
    port,
    user,
    identityFile: identity.file,
    knownHostsFile,
    authorizedKeysFile: paths.authorizedKeys,
    prefix,
    paths,
    clientFlags,
    stop: server.stop,
    log: () => readFileSync(paths.log, 'utf8'),
    ssh: (command = [], { flags = [], input } = {}) =>
      run('ssh', [...clientFlags, ...flags, '127.0.0.1', ...command], { input }),
  };
}
