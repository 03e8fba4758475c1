import { UsageError } from '../../model/errors.ts';
import { type AgentCommand, agentEnvironment } from '../../platform/launchd/agent.ts';
import { LOCAL_NETWORK_ADVICE } from '../../platform/launchd/privacy.ts';
import { installedCommand, type ServiceStatus, serviceStatus } from '../../platform/launchd/status.ts';
import {
  BARE_PROGRAM_ADVICE,
  findObstacles,
  type Obstacles,
  PROTECTED_PATH_ADVICE,
  PROXY_PASSWORD,
  VARIABLE_ADVICE,
} from '../agent-access.ts';
import { inPackage } from '../options.ts';
import type { Diagnosis } from './diagnosis.ts';

function serviceState(): ServiceStatus['state'] | undefined {
  try {
    return serviceStatus().state;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return undefined;
  }
}

/** The other tests ran with this shell's variables, and say nothing of a service that has others. */
function diagnoseVariables(found: Obstacles[], installed: AgentCommand | undefined): Diagnosis[] {
  const name = 'agent_variables';
  if (found.some(({ proxyPassword }) => proxyPassword)) return [{ name, status: 'failed', ...PROXY_PASSWORD }];
  const here = agentEnvironment();
  const there = installed?.environment ?? here;
  const differing = Object.keys({ ...here, ...there }).filter((key) => here[key] !== there[key]);
  const warning = (names: string[], detail: string, fix: string): Diagnosis[] =>
    names.length > 0 ? [{ name, status: 'warning', detail: `${detail} ${names.join(', ')}`, fix }] : [];
  return [
    ...warning(differing, 'this shell and the service differ in', 'Run service install from this shell.'),
    ...warning(found[0]?.variables ?? [], 'the service does not get', VARIABLE_ADVICE),
  ];
}

/** What macOS keeps from the installed agent, and would keep from one that was installed with this config. */
export async function diagnoseAgentAccess(configFile: string | undefined): Promise<Diagnosis[]> {
  const state = serviceState();
  if (state === 'unsupported' || state === undefined) return [];
  const args = configFile === undefined ? [] : [`--config.file=${configFile}`];
  const installed = state === 'not-installed' ? undefined : installedCommand();
  const commands = [{ node: process.execPath, entry: inPackage('dist/main.js'), ...installed, args }, installed ?? []];
  const found = await Promise.all(commands.flat().map(findObstacles));
  const paths = new Map(found.flatMap((each) => each.paths).map((each) => [each.path, each]));

  const denied = [...paths.values()].map(
    ({ name, path, place }): Diagnosis => ({
      name: 'agent_paths',
      // An agent that runs may have been granted access, which cannot be read from here.
      status: state === 'running' || state === 'not-installed' ? 'warning' : 'failed',
      detail: `${name} is in ${place}, which macOS closes to a LaunchAgent`,
      fix: `${PROTECTED_PATH_ADVICE} Then run service install.`,
      where: path,
    }),
  );
  const missing = [...new Set(found.flatMap((each) => each.programs))].map(
    (key): Diagnosis => ({
      name: 'agent_paths',
      status: state === 'not-installed' ? 'warning' : 'failed',
      detail: `${key} is not on launchd's PATH`,
      fix: BARE_PROGRAM_ADVICE,
    }),
  );
  const local = [...new Set(found.flatMap((each) => each.endpoints))].map(
    (key): Diagnosis => ({
      name: 'local_network',
      status: 'warning',
      detail: `${key} seems to be on the local network`,
      fix: LOCAL_NETWORK_ADVICE,
    }),
  );
  const open: Diagnosis = { name: 'agent_paths', status: 'ok', detail: 'no path is closed to a LaunchAgent' };
  const faults = [...denied, ...missing];
  return [...(faults.length > 0 ? faults : [open]), ...local, ...diagnoseVariables(found, installed)];
}
