import { createHash } from 'node:crypto';
import * as z from 'zod';
import { OWN_TOOLS } from '../config/canaries.ts';
import type { Catalog, CatalogReply } from './types.ts';

const listing = z.object({ tools: z.array(z.object({ name: z.string(), description: z.string().catch('') })) });

const NO_HOSTS = ['No HTTP credentials are bound', 'No SSH hosts are configured'];

/** Stands in for the catalog of an app that runs and lists no tools. */
export const UNLISTED: Catalog = {
  kind: 'catalog',
  tools: 0,
  digest: '',
  namesHosts: false,
  hidesHosts: false,
  names: () => false,
  hasUpstreamTools: false,
  listsUpstream: () => false,
};

/** The list that follows `lead` in a description, up to the end of its sentence. */
function listAfter(lead: string, description = ''): string[] {
  return new RegExp(`${lead}(.*?)(\\. |\\.?$)`, 's').exec(description)?.[1]?.split(', ') ?? [];
}

/** A bound host is listed as it was typed, and matches in any case. A URL has brackets around an IPv6 address. */
const plainHost = (host: string) => host.toLowerCase().replace(/^\[(.*)\]$/, '$1');

const covers = (bound: string, host: string) =>
  bound === host || (bound.startsWith('*.') && host.endsWith(bound.slice(1)));

export function readCatalog(result: unknown): CatalogReply {
  const tools = listing.safeParse(result).data?.tools;
  if (!tools) return { kind: 'silent', fault: 'garbage' };
  // The shim answers with an empty list when the app is dead.
  if (tools.length === 0) return { kind: 'silent', fault: 'empty_catalog' };

  const descriptionOf = (tool: string) => tools.find(({ name }) => name === tool)?.description;
  const hosts = {
    http: listAfter('Bound credential hosts: ', descriptionOf('http.request')).map(plainHost),
    ssh: listAfter('Configured SSH hosts: ', descriptionOf('ssh.exec')),
  };
  const namesHosts = hosts.http.length + hosts.ssh.length > 0;
  // Input schemas stay out of the digest, because the shim writes their keys in no fixed order.
  const own = tools.filter(({ name }) => OWN_TOOLS.includes(name));
  const entries = own.map(({ name, description }) => JSON.stringify([name, description])).sort();
  return {
    kind: 'catalog',
    tools: tools.length,
    digest: createHash('sha256').update(entries.join()).digest('hex'),
    namesHosts,
    hidesHosts: NO_HOSTS.every((words) => own.some(({ description }) => description.includes(words))),
    hasUpstreamTools: tools.length > OWN_TOOLS.length,
    listsUpstream: (server) =>
      tools.some(({ name }) => name.startsWith(`${server.toLowerCase()}.`) && !OWN_TOOLS.includes(name)),
    names: (channel, host) =>
      channel === 'ssh' ? hosts.ssh.includes(host) : hosts.http.some((bound) => covers(bound, plainHost(host))),
  };
}
