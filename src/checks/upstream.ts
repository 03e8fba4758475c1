import type { Catalog } from '../gateway/types.ts';
import type { Causes } from '../model/cause.ts';
import { isUnlocked } from '../model/states.ts';
import { defineCheck, type Steps, type Tools } from './check.ts';

const UPSTREAM_STATES = { listed: 'none', skipped: 'informational', missing: 'availability' } as const;

const skipped = (reason: string) => ({ state: 'skipped', notRun: true, secondary: true, reason }) as const;

const UPSTREAM_CAUSES = {
  listed: { state: 'listed', reason: 'the gateway lists every upstream server that the config names' },
  not_configured: { ...skipped('no upstream server is configured'), severity: 'none' },
  not_unlocked: skipped('only an unlocked vault lists its upstream servers'),
  no_catalog: skipped('the gateway lists no tools at all, as when it has too many'),
  starting: skipped('the upstream servers may still be starting'),
  not_listed: {
    state: 'missing',
    reason: 'the gateway does not list an upstream server that the config names',
    next: 'Look at that server in the app, and check its name in checks.upstreams. A server that asks for approval on each call is never listed.',
  },
} as const satisfies Causes<typeof UPSTREAM_STATES>;

type UpstreamCause = keyof typeof UPSTREAM_CAUSES;

/** Servers start one after another at each unlock. They get one interval for that, within these bounds. */
const START_SECONDS = { least: 10, most: 60 };
const POLL_MS = 500;

/** Reads only the catalog, which costs no audit row. */
function watchUpstreams(tools: Tools): Steps<UpstreamCause> {
  const { config, gateway, system } = tools;
  const { interval_seconds } = config.unattended;
  const startMs = 1000 * Math.min(Math.max(interval_seconds, START_SECONDS.least), START_SECONDS.most);
  const missingFrom = (catalog: Catalog) => config.upstreams.filter((server) => !catalog.listsUpstream(server));
  let seenUnlockedMs: number | undefined;

  return {
    async probe({ catalog, checkpoint, results, byPerson }) {
      if (!catalog || !isUnlocked(results.vault?.outcome)) {
        seenUnlockedMs = undefined;
        return { cause: 'not_unlocked' };
      }
      if (catalog.tools === 0) return { cause: 'no_catalog' };
      seenUnlockedMs ??= system.nowMs();
      // The gateway writes its checkpoint at each unlock and at each change of its servers.
      const sinceMs = checkpoint?.writtenMs ?? seenUnlockedMs;
      const starting = () => Math.abs(system.nowMs() - sinceMs) < startMs;

      let missing = missingFrom(catalog);
      while (missing.length > 0 && starting()) {
        // A cycle comes again by itself. A person wants an answer.
        if (!byPerson) return { cause: 'starting' };
        await system.wait(POLL_MS);
        const later = await gateway.catalog();
        if (later.kind === 'catalog') missing = missingFrom(later);
      }
      if (missing.length === 0) return { cause: 'listed' };
      const lockedSince = (await tools.checkpoint.peek())?.counter !== checkpoint?.counter;
      return lockedSince ? { cause: 'starting' } : { cause: 'not_listed', evidence: { missing_upstreams: missing } };
    },
  };
}

export const upstream = defineCheck({
  title: 'Upstreams',
  proves: 'The unlocked gateway lists each MCP server that the config names. That does not show that the server works.',
  states: UPSTREAM_STATES,
  causes: UPSTREAM_CAUSES,
  needsUnlock: true,
  isConfigured: ({ upstreams }) => upstreams.length > 0,
  start: watchUpstreams,
});
