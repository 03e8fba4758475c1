import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, loadConfig } from '../config/load.ts';
import { goesDirect, proxyVariable } from '../config/network.ts';
import { readWebhookUrl } from '../config/notify.ts';
import { loadWebConfig } from '../config/web.ts';
import { UsageError } from '../model/errors.ts';
import { type AgentCommand, agentEnvironment, BARE_PATH, flagOf } from '../platform/launchd/agent.ts';
import { looksLocalNetwork, protectedPlace } from '../platform/launchd/privacy.ts';

/** What macOS would keep from the agent. A `name` is a config key, a flag or a plain word, and never a value. */
export interface Obstacles {
  paths: { name: string; path: string; place: string }[];
  /** The keys of programs that are given by a bare name, which launchd's PATH lacks. */
  programs: string[];
  /** The keys of the collectors and the webhook that seem to be on the local network. */
  endpoints: string[];
  /** The variables that change what is sent from this shell, and that the agent would not get. */
  variables: string[];
  /** A call depends on a proxy that only this shell has the password of. */
  proxyPassword: boolean;
}

export const PROTECTED_PATH_ADVICE = 'Move it, for instance under ~/.config or ~/Library/Application Support.';
export const VARIABLE_ADVICE = 'The service goes by its config alone, so set the same there, under otlp or network.';
export const PROXY_PASSWORD = {
  detail: 'HTTPS_PROXY holds a password, which the service cannot be given',
  fix: "Put the proxy's URL in a private file, and name that in network.proxy_file.",
};
export const BARE_PROGRAM_ADVICE = 'Give the program by its full path.';

/** Every text in a config, by its key, so that a new key needs no entry here. */
function textsIn(value: unknown, key: string): [string, string][] {
  if (typeof value === 'string') return [[key, value]];
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
  return Object.entries(value ?? {}).flatMap(([name, inner]) => textsIn(inner, key ? `${key}.${name}` : name));
}

/** A file that does not load is reported by whatever needs it. */
function unlessUnusable(error: unknown): undefined {
  if (!(error instanceof UsageError)) throw error;
}

function programsOffPath({ gateway, audit, notify }: Config): string[] {
  const programs = {
    'gateway.sp': gateway.sp,
    'checks.audit.command': audit.command?.[0],
    'notify.command': notify.command?.[0],
  };
  const isFound = (name: string) =>
    name.includes('/') || BARE_PATH.split(':').some((folder) => existsSync(join(folder, name)));
  return Object.entries(programs).flatMap(([key, name]) => (name === undefined || isFound(name) ? [] : key));
}

function endpointsOf({ otlp, tracing, notify }: Config): [key: string, url: string][] {
  const webhook = notify.webhook_url_file && readWebhookUrl(notify.webhook_url_file);
  const urls = {
    'otlp.endpoint': otlp.endpoint,
    'tracing.endpoint': tracing.endpoint,
    'the URL in notify.webhook_url_file': webhook instanceof URL ? webhook.href : undefined,
  };
  return textsIn(urls, '');
}

function needsProxyPassword(config: Config): boolean {
  const { network, canaries } = config;
  if (network.proxy || network.proxy_file || !proxyVariable('HTTPS_PROXY')?.includes('@')) return false;
  const urls = [
    ...endpointsOf(config).map(([, url]) => url),
    ...canaries.flatMap((one) => ('url' in one ? one.url : [])),
  ];
  return urls.some((url) => !goesDirect(new URL(url)));
}

function shellOnlyVariables(): string[] {
  const matters = (name: string, value: string) =>
    name === 'NODE_OPTIONS'
      ? /--use-\w+-ca/.test(value)
      : value !== '' && /^OTEL_(EXPORTER_OTLP|RESOURCE|SERVICE)_/.test(name);
  return Object.entries(process.env).flatMap(([name, value = '']) => (matters(name, value) ? name : []));
}

export async function findObstacles(command: AgentCommand): Promise<Obstacles> {
  const [configFile, webFile] = [flagOf(command, 'config.file'), flagOf(command, 'web.config.file')];
  const config = await loadConfig(configFile).catch(unlessUnusable);
  // A canary holds no file of ours, but may hold text that must not be printed.
  const { file, audit, canaries, ...sections } = config ?? {};
  const web = webFile ? await loadWebConfig(webFile).catch(unlessUnusable) : undefined;
  const texts = textsIn(
    {
      Node: command.node,
      'the package': command.entry,
      'the config file': configFile ?? file,
      '--web.config.file': webFile,
      'a TLS file': web?.files,
      ...sections,
      checks: { audit },
      ...agentEnvironment(),
    },
    '',
  );
  return {
    paths: texts.flatMap(([name, path]) => {
      const place = path.startsWith('/') && protectedPlace(path);
      return place ? { name, path, place } : [];
    }),
    programs: config ? programsOffPath(config) : [],
    endpoints: config ? endpointsOf(config).flatMap(([key, url]) => (looksLocalNetwork(url) ? key : [])) : [],
    variables: shellOnlyVariables(),
    proxyPassword: config !== undefined && needsProxyPassword(config),
  };
}
