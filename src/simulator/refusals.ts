import { type Invocation, isBuiltInAction } from './actions.ts';
import { denial, type Result } from './result.ts';
import type { Settings } from './settings.ts';
import { routeOf } from './upstreams.ts';
import type { VaultState } from './vault.ts';

export const LOCKED = denial('LOCKED', 'the simulated vault is locked', 'vault.locked');
export const LOCKED_IN_ADMISSION = { ...LOCKED, reason: 'the simulated vault changed during admission' };
export const LOCKED_IN_ACTION = { ...LOCKED, reason: 'the simulated vault locked while the call was running' };

/** The refusals that raise no card, in the gateway's order. */
export function refusalBeforeApproval(
  state: VaultState,
  { tool, args }: Invocation,
  settings: Settings,
): Result | undefined {
  const { gateGone, unavailable } = settings.faults;
  if (state === 'locked' && !gateGone) return LOCKED;
  if (state === 'quarantined') return denial('QUARANTINED', 'the simulated vault is quarantined', 'vault.quarantined');
  const wiped = state === 'locked' && gateGone !== 'and_keys_stay';
  if (!isBuiltInAction(tool) && (wiped || !routeOf(tool, settings)))
    return denial('UNKNOWN_TOOL', `there is no tool ${tool}`, 'tool.unknown');
  if (tool === 'ssh.exec' && (wiped || !settings.sshHosts[String(args.host)]))
    return denial('UNKNOWN_HOST', `there is no host ${args.host}`, 'ssh.unknown-host');
  if (wiped || unavailable === 'metadata')
    return denial('UNAVAILABLE', "the key's metadata could not be read", 'meta.unreadable');
  return undefined;
}
