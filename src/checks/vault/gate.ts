import type { CatalogReply } from '../../gateway/types.ts';
import type { Input, Tools, Verdict } from '../check.ts';
import type { VaultCause } from './causes.ts';
import { judgeProbe } from './judge.ts';

// If the vault's gate is gone for every tool, the probe reads "unlocked" while the vault is locked.
// What gives it away is the catalog, which names hosts only when the vault is really open.

/** The gateway signs a change of configuration just after it takes effect. */
const CHECKPOINT_LAG_MS = 500;
/** How the gateway turns down a canary whose key or host has been removed. */
const KEY_IS_GONE = ['unknown_host', 'credential_refused', 'blocked'];

function looksLocked(catalog: CatalogReply | undefined): boolean {
  return catalog?.kind === 'catalog' && catalog.tools > 0 && !catalog.namesHosts;
}

/** Whether this run began with a catalog in its locked form, on a gateway that has named hosts before. */
function hostsAreHidden({ catalog, record }: Input): boolean {
  return record.gateway.hosts_named !== undefined && looksLocked(catalog);
}

/** Holds a probe that said "unlocked" against the catalog, and returns what is true now. */
export async function confirmUnlocked(tools: Tools, input: Input): Promise<Verdict<VaultCause>> {
  // With neither a checkpoint nor a canary, nothing could ever show that the keys were only removed.
  if (!hostsAreHidden(input) || (!input.checkpoint && tools.config.canaries.length === 0)) return { cause: 'unlocked' };
  const named = input.record.gateway.hosts_named;
  // Each read is repeated, since an unlock or a lock may fall between two.
  for (let reads = 0; reads < 2; reads++) {
    const catalog = await tools.gateway.catalog();
    if (!looksLocked(catalog)) return { cause: 'unlocked', ...(catalog.kind === 'catalog' && { catalog }) };
    if (reads > 0) break;
    await tools.system.wait(CHECKPOINT_LAG_MS);
    const generation = (await tools.checkpoint.peek())?.generation;
    // The keys may all have been removed.
    if (generation !== undefined && named?.generation !== undefined && generation !== named.generation)
      return { cause: 'unlocked' };
    const again = judgeProbe((await input.calls.probe()).reply);
    if (again !== 'unlocked') return { cause: again };
  }
  return { cause: 'contradicted' };
}

/** What the canaries' actions show about hosts that the catalog hides: a success needs a key that is still there. */
export async function judgeByCanaries(
  tools: Tools,
  input: Input,
): Promise<Verdict<VaultCause> | 'keys_removed' | undefined> {
  const sent = input.actions.filter(({ target }) => tools.config.canaries.some((canary) => canary === target));
  const { result: last, target: canary } = sent.at(-1) ?? {};
  if (!last || !hostsAreHidden(input)) return undefined;
  // The catalog never names the host of an OAuth2 or SigV4 key, so such a canary passes with nothing named.
  const wasNamed = canary && !input.record.gateway.hosts_named?.except?.includes(canary.target);
  if (last.outcome === 'ok' && wasNamed && looksLocked(await tools.gateway.catalog())) {
    const { target_alias, request_id, receipt, audit_event } = last;
    return { cause: 'gate_gone', evidence: { target_alias, request_id, receipt, audit_event } };
  }
  const refused = sent.filter(({ result }) => KEY_IS_GONE.includes(result.cause));
  return refused.length === tools.config.canaries.length ? 'keys_removed' : undefined;
}
