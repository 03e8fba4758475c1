import type { CatalogReply } from '../gateway/types.ts';
import type { Verdict } from '../model/verdict.ts';

/** The shim answers a handshake with the app dead, so only a catalog counts. */
export function judgeMcp(reply: CatalogReply): Verdict<'mcp'> {
  return reply.kind === 'catalog' ? { cause: 'catalog', evidence: { tools: reply.tools } } : { cause: reply.fault };
}
