import type { Result } from './result.ts';

/** `timeout` is the lock that comes by itself, and `accept` is a person ending a quarantine in the app. */
export type VaultStep = 'lock' | 'timeout' | 'unlock' | 'quarantine' | 'accept';

/** Each fault breaks one thing and leaves the rest working. */
export interface Faults {
  shim?:
    | 'no_handshake'
    | 'hang'
    | 'hang_on_action'
    | 'crash'
    | 'crash_on_action'
    | 'flood'
    | 'chatter'
    | 'garbage'
    | 'rpc_error';
  /** What a faulty shim prints, on stderr as well. */
  noise?: string;
  /** A locked vault lets actions through. */
  bypass?: boolean;
  /**
   * A locked vault treats every tool as an unlocked one does. The catalog keeps its locked form. The lock still wipes
   * the keys, hosts and servers, so no action can run, unless this is `and_keys_stay`.
   */
  gateGone?: boolean | 'and_keys_stay';
  /** A locked vault performs an action between its two rows, and then answers that it is locked. Its reason may tell. */
  actThenDeny?: boolean | 'and_tells';
  /** The SSH host has no key, the gateway's SSH helper was changed, or a command ran and its recording was lost. */
  ssh?: 'no_key' | 'helper_changed' | 'unrecorded';
  /** An admitted action writes its rows but does not run. It gets the result that its target last gave. */
  cachedReply?: boolean;
  /** An action fails because its intent row, its key's metadata or its result row does. Only in the last case it ran. */
  unavailable?: 'intent' | 'metadata' | 'result';
  /** An unlocked vault has too many tools to list. Calls still work. */
  oversizedCatalog?: boolean;
  /** The network guard lets a call with no key reach a private address. Of those, the simulator reaches loopback only. */
  guardGone?: boolean;
  /** The first key is also sent to public hosts that it is not bound to, even over plain HTTP. */
  keyLeaks?: boolean;
  /** Upstream servers that have died, and cannot start. */
  upstreamsDown?: string[];
  /** How a call to each of these upstream servers fails. They stay listed. */
  upstreamCalls?: Record<
    string,
    'tool_error' | 'server_error' | 'refuses_key' | 'refuses_token' | 'times_out' | 'exits'
  >;
  /** How long after it has answered a pending card a lock takes effect. */
  lockLateMs?: number;
  /** The rows of our calls and of locks and unlocks are lost, unnoticed by the gateway. Other agents' rows are not. */
  dropRows?: boolean;
  delayRowsMs?: number;
  /** How long an admitted action takes before it runs. */
  actionDelayMs?: number;
  /** Stands in for the result of an admitted action. */
  result?: Result;
  /** What happens to the vault around the next action, once. */
  race?: { before?: VaultStep[]; admitting?: VaultStep[]; during?: VaultStep[]; after?: VaultStep[] };
}
