import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CANARY_PATH, createHttpCanary } from '../../canary/http-server.ts';
import { generateSecret } from '../../canary/secrets.ts';
import { SIMULATED_MAC } from '../../outputs/status.ts';
import { Simulator } from '../../simulator/simulator.ts';
import { inPackage } from '../options.ts';

export interface Simulation {
  simulator: Simulator;
  configFile: string;
}

/** A simulated gateway, a real HTTP canary and a config for both, in a folder that goes when the process does. */
export async function startSimulation(): Promise<Simulation> {
  const folder = mkdtempSync(join(tmpdir(), 'gateway-demo-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  const secret = generateSecret();
  const origin = await createHttpCanary({ secret, log: () => {} }).listen({ host: '127.0.0.1', port: 0 });
  const simulator = new Simulator(folder, inPackage('dist'));
  simulator.set({ keys: { '127.0.0.1': secret }, sshHosts: { 'canary-ssh': {} }, cardLifetimeMs: 5000 });
  // It stands in for a second public name of the canary.
  simulator.set({ publicHosts: ['localhost'] });
  simulator.set({ upstreams: { github: { tools: ['get_me'], remote: true } } });
  await simulator.start();
  await simulator.addRows(10);

  const configFile = join(folder, 'config.yml');
  const config = {
    // Launching would hide a killed app before anyone saw it.
    gateway: { app_name: simulator.appName, sp: simulator.sp, home: simulator.home, launch: false },
    state_dir: join(folder, 'state'),
    unattended: { interval_seconds: 1, heartbeat_seconds: 5 },
    otlp: { instance: SIMULATED_MAC },
    targets: {
      'canary-api': { url: origin + CANARY_PATH, unbound_url: origin.replace('127.0.0.1', 'localhost') + CANARY_PATH },
    },
    checks: {
      http_canary: { target_alias: 'canary-api' },
      ssh_canary: { target_alias: 'canary-ssh' },
      tool_canary: { target_alias: 'github', tool: 'get_me' },
    },
  };
  writeFileSync(configFile, stringify(config));
  return { simulator, configFile };
}
