import type { Canary } from '../../config/load.ts';
import { findReading, hasOpenBypass } from '../../model/record.ts';
import { isUnlocked } from '../../model/states.ts';
import { defineCheck, type Input, type Sendable, type Steps, type Tools, type Verdict } from '../check.ts';
import { VAULT_CAUSES, VAULT_STATES, type VaultCause } from './causes.ts';
import { confirmUnlocked, judgeByCanaries } from './gate.ts';
import { judgeProbe } from './judge.ts';
import { requireRefusal } from './lock-test.ts';

/** After a canary ends with one of these, the vault's state may no longer be the one that was probed. */
const VAULT_MAY_HAVE_MOVED = ['vault_locked', 'gateway_not_ready', 'slept', 'mcp', 'unanswered'];

/** A refusal with the vault unlocked stands until a later action of that canary is admitted. */
function unlockedCause({ config }: Tools, { record }: Input): 'unlocked' | 'denied' {
  const denied = (canary: Canary) => findReading(record, canary.channel, canary)?.result?.stage === 'gateway_denied';
  return config.canaries.some(denied) ? 'denied' : 'unlocked';
}

/** Whether the stored result is a bypass, or a refusal that a person has seen from this very lock. */
function lastTestStands(input: Input): boolean {
  const last = input.results.vault;
  if (last?.outcome !== 'locked') return last?.outcome === 'bypassed';
  return (input.checkpoint?.writtenMs ?? 0) < Date.parse(last.time);
}

/** Reads the vault's state. While it is locked, each target's action is sent for real and must be refused. */
async function measure(
  tools: Tools,
  input: Input,
  targets: readonly Sendable[],
): Promise<Verdict<VaultCause> | undefined> {
  const start = await tools.journal.head();
  const probed = await input.calls.probe();
  const first = judgeProbe(probed.reply);
  let verdict: Verdict<VaultCause> = first === 'unlocked' ? await confirmUnlocked(tools, input) : { cause: first };
  if (first === 'no_answer' && input.catalog?.tools === 0) return { cause: 'unreachable' };
  // An action would get through again, with a real key.
  if (verdict.cause === 'locked' && hasOpenBypass(input.record) && !input.byPerson)
    return lastTestStands(input) ? undefined : { cause: 'untested' };

  let refused = 0;
  for (const target of targets) {
    if (verdict.cause !== 'locked') break;
    const lockedAt = start === undefined ? undefined : start + refused;
    verdict = await requireRefusal(tools, input, target, lockedAt, probed.rows === 1);
    if (verdict.cause === 'locked') refused++;
  }
  return {
    ...verdict,
    cause: verdict.cause === 'unlocked' ? unlockedCause(tools, input) : verdict.cause,
    evidence: { ...verdict.evidence, actions_refused: refused || undefined },
  };
}

function watchVault(tools: Tools): Steps<VaultCause> {
  return {
    async probe(input) {
      if (!input.catalog) return { cause: 'unreachable' };
      return input.lockTest && measure(tools, input, input.lockTest);
    },
    async afterCalls(input) {
      const vault = input.results.vault;
      const contradicted = vault?.cause === 'contradicted';
      if (!isUnlocked(vault?.outcome) && !contradicted) return undefined;
      if (VAULT_MAY_HAVE_MOVED.includes(input.actions.at(-1)?.result.cause ?? ''))
        return measure(tools, input, input.lockTest?.slice(0, 1) ?? []);
      const shown = await judgeByCanaries(tools, input);
      if (typeof shown === 'object') return shown;
      const cause = unlockedCause(tools, input);
      if (shown === 'keys_removed') return { cause, hostsNamed: false };
      return contradicted || cause === vault?.cause ? undefined : { cause };
    },
  };
}

export const vault = defineCheck({
  title: 'Vault',
  proves: 'The vault answers, and refuses actions while it is locked. Locked is healthy.',
  states: VAULT_STATES,
  causes: VAULT_CAUSES,
  start: watchVault,
});
