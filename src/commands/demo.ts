import { delimiter } from 'node:path';
import { createInterface } from 'node:readline';
import { CHECKS } from '../checks/registry.ts';
import { destinationsOf } from '../config/otlp-destinations.ts';
import { UsageError } from '../model/errors.ts';
import { EXIT_CODES } from '../model/exit-codes.ts';
import type { Snapshot } from '../runner/resident.ts';
import { demoActions } from './demo/actions.ts';
import { demoNotifier } from './demo/notices.ts';
import { startSimulation } from './demo/simulation.ts';
import { startExporter } from './exporter.ts';
import { type ServeOptions, stderr, stdout } from './options.ts';

const WATCH_MS = 200;

function statusLine({ checks, incidents }: Snapshot): string {
  const kinds = [...new Set(incidents.map(({ kind }) => kind))];
  return [...CHECKS.map((check) => `${check}=${checks[check].state}`), `incidents=${kinds.join() || 'none'}`].join(' ');
}

export async function demo(options: Pick<ServeOptions, 'web.listenAddress'>): Promise<void> {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
  const simulation = await startSimulation();
  process.env.PATH = simulation.simulator.tools + delimiter + process.env.PATH;
  const exporter = await startExporter(
    { ...options, 'config.file': simulation.configFile, 'log.level': 'error' },
    { desktop: demoNotifier() },
  ).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
    // The canary and the simulated app would keep the process alive.
    stderr(`error: ${error.message}`);
    return process.exit(EXIT_CODES.usage);
  });
  process.prependListener('exit', () => exporter.stop());

  const actions = demoActions(simulation);
  const help = [
    'Type a word and press Enter:',
    ...[...actions].map(([word, action]) => `  ${word.padEnd(7)} ${action.help}`),
  ].join('\n');
  stdout(
    'The gateway, its SSH host and its MCP server are SIMULATED. The exporter and the HTTP canary are real. Nothing here touches Sallyport.',
  );
  if (destinationsOf(exporter.resident.config).length > 0)
    stdout('Your OTEL_* variables name a collector, so the simulated results and incidents are sent there too.');
  stdout(
    `Status page: ${exporter.url}/\nMetrics:     ${exporter.url}/metrics\nOther commands work on it too, with --config.file=${simulation.configFile}\n\n${help}\n`,
  );

  let shown = '';
  setInterval(() => {
    const line = statusLine(exporter.resident.snapshot());
    if (line !== shown) stdout(line);
    shown = line;
  }, WATCH_MS);
  for await (const line of createInterface({ input: process.stdin })) {
    const action = actions.get(line.trim().toLowerCase());
    try {
      await (action ? action.run() : stdout(help));
    } catch {
      stdout('That needs the simulated app to be running: type start.');
    }
  }
}
