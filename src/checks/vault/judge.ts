import type { Reply } from '../../gateway/types.ts';
import { wasPerformed } from '../calls.ts';
import type { VaultCause } from './causes.ts';

/** The gateway looks at its vault before it looks at the tool's name, so an unknown tool means an open vault. */
export function judgeProbe(reply: Reply<unknown>): VaultCause {
  if (reply.kind === 'silent') return 'no_answer';
  if (reply.kind !== 'refused') return 'unexpected_answer';
  if (reply.refusal === 'locked' || reply.refusal === 'quarantined') return reply.refusal;
  return reply.refusal === 'unknown_tool' ? 'unlocked' : 'unexpected_answer';
}

/** The network guard runs after admission, so an action that it blocked had passed the vault too. */
function admitted(action: Reply<unknown>): boolean {
  return wasPerformed(action) || (action.kind === 'refused' && action.refusal === 'blocked');
}

/** A real action that was sent to a locked vault and not refused as locked, and the probe that followed it. */
export function judgeUnrefused(action: Reply<unknown>, rows: number, after: Reply<unknown>): VaultCause {
  const now = judgeProbe(after);
  if (now !== 'locked') return now;
  // A denial is answered at once. A row and then silence is the intent of an action that is still running.
  const running = action.kind === 'silent' && action.fault === 'timeout' && rows > 0;
  return admitted(action) || running ? 'bypassed' : 'no_refusal';
}
