import { type Command, Option } from 'commander';
import type { HttpOptions } from '../canary/http-options.ts';
import { UsageError } from '../model/errors.ts';
import { inPackage, repeatable, stdout } from './options.ts';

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

async function generateSecrets(flags: HttpFlags): Promise<void> {
  const { credentialForm } = await import('../canary/http-options.ts');
  const { writeNewSecret } = await import('../canary/secrets.ts');
  if (flags.secretFile === undefined) throw new UsageError('--generate-secret needs --secret-file');
  for (const file of flags.secretFile) {
    writeNewSecret(file, credentialForm(flags));
    stdout(`Wrote a new secret to ${file}`);
  }
}

async function changeHttpService(flags: HttpFlags, command: Command): Promise<string[]> {
  const { httpPaths, httpSetup, installHttpService, uninstallHttpService } = await import(
    '../canary/http-installer.ts'
  );
  const { stableNode, stablePath } = await import('../platform/launchd/stable-path.ts');
  if (flags.uninstall) return uninstallHttpService(httpPaths(flags.prefix));
  const setup = await httpSetup({
    ...flags,
    defaultAddress: command.getOptionValueSource('listenAddress') === 'default',
    deployDir: inPackage('deploy/canary'),
    program: [stableNode(process.execPath, process.env.PATH), stablePath(inPackage('dist/main.js'))],
  });
  return installHttpService(setup);
}

async function http(flags: HttpFlags, command: Command): Promise<void> {
  if (flags.secret !== undefined) {
    throw new UsageError('an argument shows in ps and shell history: replace that secret, and use --secret-file');
  }
  if (flags.install || flags.uninstall) stdout((await changeHttpService(flags, command)).join('\n'));
  else if (flags.prefix !== undefined) throw new UsageError('--prefix needs --install or --uninstall');
  else if (flags.generateSecret) await generateSecrets(flags);
  else await (await import('../canary/http-service.ts')).startHttpService(flags);
}

async function ssh(flags: SshFlags): Promise<void> {
  const { readPublicKey, renderInstaller, runInstaller } = await import('../canary/ssh-installer.ts');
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

const exclusive = (flag: string, description: string, ...others: string[]): Option =>
  new Option(flag, description).conflicts(others);

export function register(program: Command): void {
  const canary = program.command('canary').description('run or set up the targets that the credentialed lane calls');
  const target = (name: string, description: string): Command =>
    canary.command(name).description(description).option('--config.file <path>', 'ignored: a target reads no config');
  canary.addOption(new Option('--config.file <path>').hideHelp());

  target('http', 'serve the HTTP canary, or install it as a service')
    .option('--secret-file <path>', "a client's secret, named after the file; may repeat", repeatable)
    .addOption(exclusive('--secret-dir <folder>', 'a folder of such files', 'secretFile', 'install'))
    .addOption(exclusive('--generate-secret', 'write a new secret to --secret-file and exit', 'install', 'uninstall'))
    .option('--header <name>', 'take the secret from this header, in place of a bearer token')
    .addOption(exclusive('--basic', 'take basic authentication, in place of a bearer token', 'header'))
    .option('--listen-address <address>', 'address and port; 0.0.0.0:8443 for --install with TLS', '127.0.0.1:19588')
    .option('--tls-cert <path>', 'PEM certificate chain')
    .option('--tls-key <path>', 'PEM private key')
    .option('--behind-proxy', 'allow plain HTTP off loopback, because a proxy in front serves TLS')
    .option('--install', 'install and start a systemd service with these flags, as root')
    .addOption(
      exclusive('--uninstall', 'remove that service, its account and all its secrets', 'install', 'secretFile'),
    )
    .option('--prefix <folder>', "put the service's files under this folder in place of /")
    // Declared only to be refused, with the advice to replace that secret.
    .addOption(new Option('--secret [value]').hideHelp())
    .action(http);

  target('ssh', 'print a script that sets up the SSH canary')
    .option('--public-key <path>', 'the .pub file of a key to add; may repeat', repeatable)
    .option('--replace-keys', 'remove every other key')
    .option('--install', 'run the script on this host, as root')
    .addOption(exclusive('--uninstall', 'remove the canary and all its keys from this host', 'install', 'publicKey'))
    .option('--own-sshd <port>', "run a separate sshd on this port, and leave the host's alone", Number)
    .option('--prefix <folder>', 'put every file under this folder in place of /')
    .action(ssh);
}
