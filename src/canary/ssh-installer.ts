import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { describeError, UsageError } from '../model/errors.ts';
import { type SshSetupOptions, sshSetup } from './ssh-setup.ts';

/** The set-up as one POSIX sh script, since the SSH host need not have Node. */
export function renderInstaller(options: SshSetupOptions): string {
  const { account, prefix, ownSshd, forceCommand, paths, files } = sshSetup(options);
  const values = {
    account,
    prefix,
    home: paths.home,
    log: paths.log,
    drop_in: paths.dropIn,
    sshd_config: paths.sshdConfig,
    force_command: forceCommand,
    own_sshd: ownSshd ? 'yes' : 'no',
  };
  return [
    '#!/bin/sh',
    '# Sets up the SSH canary. Run it as root on the canary host. It holds no secret, and is safe to run again.',
    ...Object.entries(values).map(([name, value]) => `${name}=${quote(value)}`),
    '',
    'write_files() {',
    ...files.map(
      ({ path, mode, content }) => `put ${quote(path)} ${mode.toString(8)} <<'END_OF_FILE'\n${content}END_OF_FILE\n`,
    ),
    '}',
    '',
    readFileSync(join(options.deployDir, 'ssh-install.sh.in'), 'utf8'),
  ].join('\n');
}

/** Runs an installer on this host and gives its exit code. */
export function runInstaller(installer: string): number {
  const { status, error } = spawnSync('/bin/sh', ['-c', installer], { stdio: 'inherit' });
  if (error) throw new UsageError(`cannot run /bin/sh: ${describeError(error)}`);
  return status ?? 1;
}
