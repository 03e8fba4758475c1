import type { Canary } from '../../config/load.ts';
import type { Catalog, Refusal, Reply } from '../../gateway/types.ts';
import type { CanaryCause } from './causes.ts';

/** The gateway answers an unanswered card itself after this long. */
const CARD_LIFETIME_MS = 120_000;

const REFUSALS: Record<Refusal, CanaryCause> = {
  locked: 'vault_locked',
  quarantined: 'gateway_not_ready',
  unknown_tool: 'refused',
  unidentified: 'refused',
  unknown_host: 'unknown_host',
  declined: 'declined',
  blocked: 'blocked',
  unanswered: 'unanswered',
  no_approver: 'no_approver',
};
const ERRORS = {
  audit_write: 'gateway_error',
  unknown: 'gateway_error',
  timeout: 'timeout',
  provenance: 'refused',
} as const;

/** What is known about a call that ran into our own deadline. */
export interface Silence {
  waitedMs: number;
  /** The journal has what may be the row that the gateway writes once an action is approved. */
  intentWritten: boolean;
  gatewayAnswersNow: boolean;
}

/** Judges a call that brought back no output from its target. */
export function judgeNoOutput<Fault extends string>(
  reply: Exclude<Reply<unknown, Fault>, { kind: 'done' }>,
  silence: Silence,
): Fault | CanaryCause {
  switch (reply.kind) {
    case 'undelivered':
      return reply.fault;
    case 'unrecorded':
      return 'gateway_error';
    case 'refused':
      return REFUSALS[reply.refusal];
    case 'error':
      return ERRORS[reply.error];
    case 'silent':
      if (reply.fault !== 'timeout' || !silence.gatewayAnswersNow) return 'mcp';
      return silence.intentWritten || silence.waitedMs > CARD_LIFETIME_MS ? 'timeout' : 'unanswered';
  }
}

/** Whether the catalog names the canary's host, as it does when the vault is unlocked and has a key for it. A tool has none. */
export function namesCanary(catalog: Catalog, canary: Canary): boolean {
  if (canary.channel === 'tool') return false;
  return catalog.names(canary.channel, canary.channel === 'http' ? new URL(canary.url).hostname : canary.target_alias);
}
