import { Command, CommanderError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { UsageError } from '../model/errors.ts';
import { EXIT_CODES } from '../model/states.ts';
import { register as registerCanary } from './canary.ts';
import { describeFault } from './fault.ts';
import { checkFlags, refuseSudo } from './flag-checks.ts';
import { DEFAULT_LISTEN_ADDRESS, LOG_LEVELS, repeatable, stderr } from './options.ts';
import { register as registerService } from './service.ts';

function listenOption(): Option {
  const description = `where to serve metrics and the status page; may repeat (default: ${DEFAULT_LISTEN_ADDRESS})`;
  return new Option('--web.listen-address <address>', description).argParser(repeatable);
}

/** Commander quotes an unknown flag together with its value, which may be a secret. */
const withoutFlagValue = (message: string): string => message.replace(/^(error: unknown option '[^=']*)=.*'/s, "$1'");

/** A command's module is imported only when it is chosen. */
function buildProgram(): Command {
  const program = new Command(manifest.name)
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .hook('preAction', (_, chosen) => refuseSudo(chosen))
    .configureOutput({ outputError: (message, write) => write(withoutFlagValue(message)) });
  const command = (name: string, description: string) =>
    program
      .command(name, { isDefault: name === 'serve' })
      .description(description)
      .option('--config.file <path>', 'config file (default: ~/.config/agent-gateway-exporter/config.yml)');

  command('serve', 'run the resident exporter (the default command)')
    .addOption(listenOption())
    .option('--web.allowed-host <name>', 'another Host name to take on loopback; may repeat', repeatable)
    .option('--web.config.file <path>', "TLS and basic authentication, in exporter-toolkit's format")
    .option('--web.allow-unauthenticated', 'allow an address other than loopback without authentication')
    .option('--config.check', 'check the config files and exit')
    .addOption(new Option('--log.level <level>', 'least severe level to log').choices(LOG_LEVELS).default('info'))
    .allowExcessArguments()
    .action(async (options, { args }: Command) => {
      const names = program.commands.map((known) => known.name()).join(', ');
      if (args.length > 0)
        throw new UsageError(`unknown command or argument; one of these comes before any flag: ${names}`);
      await (await import('./serve.ts')).serve(options);
    });
  command('check', 'run a lane once, and exit by severity class')
    .option('--credentialed', 'send the HTTP and SSH canary actions through the gateway')
    .option('--json', 'print only the report')
    .action(async (options) => (await import('./check.ts')).check(options));
  command('status', 'show the present states without making a call, and exit by severity class')
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./status.ts')).status(options));
  command('history', 'list past runs and incidents, or show one')
    .argument('[id]', "a run's id, a canary's receipt or an incident's id")
    .option('--since <age>', 'how far back, such as 90d or 2026-07-01 (default: all that is kept)')
    .option('--until <day>', 'the last local day to include, such as 2026-09-30 (default: now)')
    .option('--json', 'print JSON')
    .action(async (id, options) => (await import('./history.ts')).history(id, options));
  command('evidence', 'write one HTML file that shows a reviewer how the controls held')
    .option('--since <age>', 'how far back, such as 90d or 2026-07-01 (default: 90 days before the end)')
    .option('--until <day>', 'the last local day to include, such as 2026-09-30 (default: now)')
    .requiredOption('--output <file>', 'the HTML file to write')
    .action(async (options) => (await import('./evidence.ts')).evidence(options));
  command('accept', 'review open incidents and changed targets, and accept them as the new baseline')
    .argument('[id...]', 'only these: incident ids, aliases of changed targets, or journal')
    .option('--reason <text>', 'why, for the record')
    .option('--yes', 'do not ask')
    .option(
      '--new-baseline',
      'take the journal as a new baseline even if it matches its witness, to end a rollback alert',
    )
    .action(async (ids, options) => (await import('./accept.ts')).accept(ids, options));
  command('silence', "mute an alert's notices on this machine for a while")
    .argument('<alert>', 'its name, such as AgentGatewayAppDown')
    .option('--for <length>', 'how long, such as 12h or 1d')
    .addOption(new Option('--clear', 'end the silence').conflicts('for'))
    .action(async (alert, options) => (await import('./silence.ts')).silence(alert, options));
  command('init', 'write a first config file').action(async (options) => (await import('./init.ts')).init(options));
  command('doctor', 'test each assumption about this machine, and say how to mend it')
    .option('--probe-canary', 'also call the HTTP canary directly, to show that it refuses a call with no credential')
    .option('--notify', 'also send a test notice through each notifier')
    .option('--json', 'print JSON that is safe to paste into a bug report')
    .action(async (options) => (await import('./doctor.ts')).doctor(options));
  registerService(program);
  registerCanary(program);
  command('assets', 'list the alert rules, dashboards, deployment files and docs, or copy them')
    .argument('[folder]', 'where to copy them')
    .option('--docs-url <url>', 'where you publish the docs folder, for links from alerts to the runbook')
    .option('--grafana-url <url>', 'where Grafana is, for links from alerts to the dashboards')
    .action(async (folder, options) => (await import('./assets.ts')).assets(folder, options));
  command('demo', 'run the exporter against a simulated gateway, with a config of its own')
    .addOption(listenOption())
    .action(async (options) => (await import('./demo.ts')).demo(options));
  return checkFlags(program);
}

function reportBug(error: unknown): never {
  const { kind, frames } = describeFault(error);
  stderr(`error: internal fault (${kind}); please report it\n${frames}`.trimEnd());
  process.exit(EXIT_CODES.internal);
}

export async function runProgram(argv: string[]): Promise<void> {
  process.on('uncaughtException', reportBug);
  // A closed pipe or a full disk under the log must not stop the checks.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await buildProgram().parseAsync(argv);
  } catch (error) {
    if (error instanceof UsageError) stderr(`error: ${error.message}`);
    else if (!(error instanceof CommanderError)) reportBug(error);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT_CODES.usage;
  }
}
