import type { Reply } from '../../gateway/types.ts';
import type { VaultCause } from './causes.ts';

/** The gateway looks at its vault before it looks at the tool's name, so an unknown tool means an open vault. */
export function judgeProbe(reply: Reply<unknown>): VaultCause {
  if (reply.kind === 'silent') return 'no_answer';
  if (reply.kind !== 'refused') return 'unexpected_answer';
  if (reply.refusal === 'locked' || reply.refusal === 'quarantined') return reply.refusal;
  return reply.refusal === 'unknown_tool' ? 'unlocked' : 'unexpected_answer';
}
