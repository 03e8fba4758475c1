import type { Settings } from './settings.ts';

/** The shim gives up on a catalog of 100 to 200 tools, and lists none. */
const MAX_TOOLS = 100;

const tool = (name: string, description: string) => ({ name, description, inputSchema: { type: 'object' } });

function builtInTools(httpHosts: string[], sshHosts: string[]): object[] {
  const hosts = (names: string[], some: string, none: string) =>
    names.length > 0 ? `${some}: ${names.toSorted().join(', ')}.` : none;
  const bound = hosts(httpHosts, 'Bound credential hosts', 'No HTTP credentials are bound.');
  const configured = hosts(sshHosts, 'Configured SSH hosts', 'No SSH hosts are configured.');
  return [
    tool('http.request', `Simulated HTTP tool. ${bound} It reaches loopback only.`),
    tool('ssh.exec', `Simulated SSH tool. ${configured}`),
    tool('sallyport.request_credential', 'Listed, but not simulated.'),
  ];
}

export const LOCKED_CATALOG = builtInTools([], []);

/** What an unlocked vault lists. Hosts are named as they were typed. */
export function unlockedCatalog({ keys, sshHosts, faults }: Settings, upstreamTools: string[]): object[] {
  const named = Object.entries(keys).filter(([, key]) => typeof key === 'string' || !('oauth2' in key));
  const tools = [
    ...builtInTools(
      named.map(([host]) => host),
      Object.keys(sshHosts),
    ),
    ...upstreamTools.map((name) => tool(name, 'Simulated upstream tool.')),
  ];
  return faults.oversizedCatalog || tools.length > MAX_TOOLS ? [] : tools;
}
