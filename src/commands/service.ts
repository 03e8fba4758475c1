import { type Command, Option } from 'commander';
import { quote } from 'shlex';
import { resolvePath } from '../config/paths.ts';
import { UsageError } from '../model/errors.ts';
import type { AgentCommand } from '../platform/launchd/agent.ts';
import { inPackage, LOG_LEVELS, repeatable, type ServeOptions, stderr, stdout } from './options.ts';

interface ServiceFlags extends Partial<ServeOptions> {
  dryRun?: boolean;
  allowProtectedPaths?: boolean;
}

/** launchd starts a job in `/`. */
const absolute = (path?: string): string | undefined => (path ? resolvePath(path, process.cwd()) : undefined);

function serveArguments(flags: ServiceFlags): string[] {
  const values = Object.entries({
    'config.file': absolute(flags['config.file']),
    'web.listen-address': flags['web.listenAddress'],
    'web.allowed-host': flags['web.allowedHost'],
    'web.config.file': absolute(flags['web.config.file']),
    'log.level': flags['log.level'],
  });
  return [
    'serve',
    ...values.flatMap(([name, value]) => [value ?? []].flat().map((each) => `--${name}=${each}`)),
    ...(flags['web.allowUnauthenticated'] ? ['--web.allow-unauthenticated'] : []),
  ];
}

async function checkAccess(command: AgentCommand, flags: ServiceFlags): Promise<void> {
  const { BARE_PROGRAM_ADVICE, findObstacles, PROTECTED_PATH_ADVICE, PROXY_PASSWORD, VARIABLE_ADVICE } = await import(
    './agent-access.ts'
  );
  const { LOCAL_NETWORK_ADVICE } = await import('../platform/launchd/privacy.ts');
  const { paths, programs, endpoints, variables, proxyPassword } = await findObstacles(command);
  if (paths.length > 0 && !flags.allowProtectedPaths) {
    const list = paths.map(({ name, path, place }) => `${name} is in ${place} (${path})`).join('; ');
    throw new UsageError(
      `macOS would deny the agent a path, so nothing was changed: ${list}. ${PROTECTED_PATH_ADVICE} ` +
        'If you have granted node that access, pass --allow-protected-paths',
    );
  }
  if (programs[0])
    throw new UsageError(`${programs[0]} is not on launchd's PATH, so nothing was changed. ${BARE_PROGRAM_ADVICE}`);
  if (proxyPassword) throw new UsageError(`${PROXY_PASSWORD.detail}, so nothing was changed. ${PROXY_PASSWORD.fix}`);
  if (variables.length > 0) stderr(`warning: the service does not get ${variables.join(', ')}. ${VARIABLE_ADVICE}`);
  for (const key of endpoints) stderr(`warning: ${key} seems to be on the local network. ${LOCAL_NETWORK_ADVICE}`);
}

async function install(flags: ServiceFlags): Promise<void> {
  const { agentEnvironment, logFile, plistFile, renderPlist } = await import('../platform/launchd/agent.ts');
  const { agentCommand, installService } = await import('../platform/launchd/install.ts');
  const command = agentCommand(inPackage('dist/main.js'), serveArguments(flags));
  await checkAccess(command, flags);
  if (flags.dryRun) {
    process.stdout.write(renderPlist(command));
    return stderr(`Would write this to ${plistFile()} and load it with launchctl.`);
  }
  await installService(command);
  stdout(`Installed ${plistFile()}\nIt logs to ${logFile()}\nSee that it runs: agent-gateway-exporter service status`);
  const copied = Object.keys(agentEnvironment());
  if (copied.length > 0) stdout(`It keeps ${copied.join(', ')} as set in this shell, until the next install.`);
  const config = absolute(flags['config.file']);
  const flag = config ? ` --config.file=${quote(config)}` : '';
  stdout(`Next, see that a notice reaches you: agent-gateway-exporter doctor --notify${flag}`);
}

async function uninstall(flags: ServiceFlags): Promise<void> {
  const { plistFile } = await import('../platform/launchd/agent.ts');
  if (flags.dryRun) return stdout(`Would stop the agent with launchctl and remove ${plistFile()}`);
  const { uninstallService } = await import('../platform/launchd/install.ts');
  stdout(uninstallService() === 'removed' ? `Removed ${plistFile()}` : 'The service is not installed.');
}

async function status(): Promise<void> {
  const { describeStatus, serviceStatus } = await import('../platform/launchd/status.ts');
  const { NoLaunchdError } = await import('../platform/launchd/launchctl.ts');
  const current = serviceStatus();
  if (current.state === 'unsupported') throw new NoLaunchdError();
  stdout(describeStatus(current));
  process.exitCode = current.state === 'running' ? 0 : 1;
}

export function register(program: Command): void {
  // Declared on the parent, commander takes the flag before or after the subcommand's name.
  const service = program
    .command('service')
    .description('run serve at login, as a macOS LaunchAgent')
    .option('--config.file <path>', 'the config that the installed agent reads')
    .configureHelp({ showGlobalOptions: true });

  service
    .command('install')
    .description('write the LaunchAgent and start or restart it')
    .option('--web.listen-address <address>', 'passed to serve; may repeat', repeatable)
    .option('--web.allowed-host <name>', 'passed to serve; may repeat', repeatable)
    .option('--web.config.file <path>', 'passed to serve')
    .option('--web.allow-unauthenticated', 'passed to serve')
    .addOption(new Option('--log.level <level>', 'passed to serve').choices(LOG_LEVELS))
    .option('--allow-protected-paths', 'install although a path is in Documents or the like')
    .option('--dry-run', 'print the plist and change nothing')
    .action((_flags: ServiceFlags, command: Command) => install(command.optsWithGlobals<ServiceFlags>()));
  service
    .command('uninstall')
    .description('stop the LaunchAgent and remove it')
    .option('--dry-run', 'say what would be removed')
    .action(uninstall);
  service.command('status').description('say whether the LaunchAgent runs; exit 0 only if it does').action(status);
}
