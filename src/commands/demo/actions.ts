import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { inPackage, stdout } from '../options.ts';
import type { Simulation } from './simulation.ts';

interface Action {
  help: string;
  run(): unknown;
}

/** What a person can type in the demo. */
export function demoActions({ simulator, configFile }: Simulation): Map<string, Action> {
  const command = async (...args: string[]) => {
    const child = spawn(process.execPath, [inPackage('dist/main.js'), ...args, `--config.file=${configFile}`], {
      stdio: ['ignore', 'inherit', 'inherit'],
    });
    const [code] = await once(child, 'exit');
    stdout(`(agent-gateway-exporter ${args.join(' ')} exited ${code})`);
  };
  return new Map(
    Object.entries({
      unlock: { help: 'unlock the vault', run: () => simulator.vault('unlock') },
      lock: { help: 'lock the vault', run: () => simulator.vault('lock') },
      canary: {
        help: 'run check --credentialed; a simulated person approves',
        run: () => command('check', '--credentialed'),
      },
      kill: { help: 'kill the app', run: () => simulator.kill() },
      start: { help: 'start the app again', run: () => simulator.start() },
      tamper: {
        help: 'edit one byte of the audit journal; to recover, reset and then accept',
        run: () => simulator.tamper(),
      },
      bypass: {
        help: 'make the locked vault let actions through; shows within 10 s, while locked',
        run: () => simulator.set({ faults: { bypass: true } }),
      },
      guard: {
        help: 'make the gateway call private addresses; shows at the next canary, while unlocked',
        run: () => simulator.set({ faults: { guardGone: true } }),
      },
      leak: {
        help: 'make the gateway send a key to other hosts; shows at the next canary, while unlocked',
        run: () => simulator.set({ faults: { keyLeaks: true } }),
      },
      server: {
        help: 'kill the MCP server, which stays listed; shows at the next canary, while unlocked',
        run: () => simulator.set({ faults: { upstreamsDown: ['github'] } }),
      },
      reset: {
        help: 'mend the gateway, reset its vault and run check; the new journal is an incident until you accept',
        async run() {
          simulator.set({ faults: {} });
          await simulator.resetVault();
          // With a bypass open, only a person's check tests the lock.
          await command('check');
        },
      },
      accept: { help: 'run accept --yes', run: () => command('accept', '--yes') },
      quit: { help: 'stop, and delete the simulation', run: () => process.exit(0) },
    }),
  );
}
