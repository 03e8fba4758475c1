import { type Invocation, isBuiltInAction } from './actions.ts';
import { denial, type Result } from './result.ts';
import type { Settings } from './settings.ts';
import { routeOf } from './upstreams.ts';
import type { VaultState } from './vault.ts';

export const LOCKED = denial('LOCKED', 'the simulated vault is locked', 'vault.locked');

/** The refusals that raise no card, in the gateway's order. */
export function refusalBeforeApproval(
  state: VaultState,
  { tool, args }: Invocation,
  settings: Settings,
): Result | undefined {
  if (state === 'locked') return LOCKED;
  if (state === 'quarantined') return denial('QUARANTINED', 'the simulated vault is quarantined', 'vault.quarantined');
  if (!isBuiltInAction(tool) && !routeOf(tool, settings))
    return denial('UNKNOWN_TOOL', `there is no tool ${tool}`, 'tool.unknown');
  if (tool === 'ssh.exec' && !settings.sshHosts[String(args.host)])
    return denial('UNKNOWN_HOST', `there is no host ${args.host}`, 'ssh.unknown-host');
  if (settings.faults.unavailable === 'metadata')
    return denial('UNAVAILABLE', "the key's metadata could not be read", 'meta.unreadable');
  return undefined;
}
