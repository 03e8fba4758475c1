import type { Command } from 'commander';
import { credentialForm, type HttpOptions } from '../canary/flags.ts';
import { httpPaths, httpSetup, installHttpService, uninstallHttpService } from '../canary/http-installer.ts';
import { startHttpService } from '../canary/http-service.ts';
import { writeNewSecret } from '../canary/secrets.ts';
import { readPublicKey, renderInstaller, runInstaller } from '../canary/ssh-installer.ts';
import { UsageError } from '../model/errors.ts';
import { stableNode, stablePath } from '../platform/launchd/agent.ts';
import { inPackage, stdout } from './options.ts';

interface InstallFlags {
  install?: boolean;
  uninstall?: boolean;
  prefix?: string;
}

interface HttpFlags extends HttpOptions, InstallFlags {
  generateSecret?: boolean;
  secret?: string | true;
}

interface SshFlags extends InstallFlags {
  publicKey?: string[];
  replaceKeys?: boolean;
  ownSshd?: number;
}

function generateSecrets(flags: HttpFlags): void {
  if (flags.secretFile === undefined) throw new UsageError('--generate-secret needs --secret-file');
  for (const file of flags.secretFile) {
    writeNewSecret(file, credentialForm(flags));
    stdout(`Wrote a new secret to ${file}`);
  }
}

async function changeHttpService(flags: HttpFlags, command: Command): Promise<string[]> {
  if (flags.uninstall) return uninstallHttpService(httpPaths(flags.prefix));
  const setup = await httpSetup({
    ...flags,
    defaultAddress: command.getOptionValueSource('listenAddress') === 'default',
    deployDir: inPackage('deploy/canary'),
    program: [stableNode(process.execPath, process.env.PATH), stablePath(inPackage('dist/main.js'))],
  });
  return installHttpService(setup);
}

export async function http(flags: HttpFlags, command: Command): Promise<void> {
  if (flags.secret !== undefined) {
    throw new UsageError('an argument shows in ps and shell history: replace that secret, and use --secret-file');
  }
  if (flags.install || flags.uninstall) stdout((await changeHttpService(flags, command)).join('\n'));
  else if (flags.prefix !== undefined) throw new UsageError('--prefix needs --install or --uninstall');
  else if (flags.generateSecret) generateSecrets(flags);
  else await startHttpService(flags);
}

export function ssh(flags: SshFlags): void {
  if (!flags.publicKey && !flags.uninstall)
    throw new UsageError("give --public-key, the .pub file of the canary's key");
  const installer = renderInstaller({
    keys: (flags.publicKey ?? []).map(readPublicKey),
    replaceKeys: flags.replaceKeys,
    deployDir: inPackage('deploy/canary'),
    prefix: flags.prefix,
    ownSshdPort: flags.ownSshd,
  });
  if (flags.install || flags.uninstall)
    process.exitCode = runInstaller(installer, flags.uninstall ? ['--uninstall'] : []);
  else process.stdout.write(installer);
}
