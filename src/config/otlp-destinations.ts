import { SIGNALS, type Signal } from '../model/states.ts';
import type { NetworkConfig } from './network.ts';
import { isInTheClear, type OtlpSections } from './otlp.ts';

const DEFAULT_TIMEOUT_MS = 10_000;
/** Stands for "no limit" too, since a request that never ends would stop its signal for good. */
const MAX_TIMEOUT_MS = 600_000;

/** Where and how one signal is sent. */
export interface Destination {
  signal: Signal;
  /** Its name in the record. A collector that only a variable names has its own, so it takes nothing from the config's. */
  queue: string;
  url: string;
  json: boolean;
  gzip: boolean;
  timeoutMs: number;
  headersFile?: string;
  network: NetworkConfig;
  tls: TlsFiles;
  attributes: Record<string, string>;
  /** Why nothing may be sent. */
  fault?: string;
}

/** A variable or a config key, by which a message names it. */
interface Variable {
  name: string;
  value: string;
}

export type TlsFiles = Partial<Record<'ca' | 'cert' | 'key', Variable>>;

/** An empty variable counts as unset. */
function variable(name: string): Variable | undefined {
  const value = process.env[name]?.trim();
  return value ? { name, value } : undefined;
}

const ownVariable = (signal: Signal, key: string) => variable(`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${key}`);

function exporterVariable(signal: Signal, key: string): Variable | undefined {
  return ownVariable(signal, key) ?? variable(`OTEL_EXPORTER_OTLP_${key}`);
}

/** Both apply, and the signal's own comes last so that it wins. */
export function headerVariables(signal: Signal): Variable[] {
  return [variable('OTEL_EXPORTER_OTLP_HEADERS') ?? [], ownVariable(signal, 'HEADERS') ?? []].flat();
}

function tlsFilesOf(signal: Signal, otlp?: OtlpSections['otlp']): TlsFiles {
  const configured = (key: 'cert_file' | 'key_file') =>
    otlp?.[key] ? { name: `otlp.${key}`, value: otlp[key] } : undefined;
  return {
    ca: exporterVariable(signal, 'CERTIFICATE'),
    cert: exporterVariable(signal, 'CLIENT_CERTIFICATE') ?? configured('cert_file'),
    key: exporterVariable(signal, 'CLIENT_KEY') ?? configured('key_file'),
  };
}

const wordIn = (found: Variable | undefined) => found?.value.toLowerCase();
const millisecondsIn = (found: Variable | undefined) =>
  found && /^\d+$/.test(found.value) ? Number(found.value) : NaN;

/** A base that was typed with a signal's path is taken without it. */
function signalUrl(base: string | undefined, signal: Signal): string | undefined {
  const url = base && URL.parse(base);
  if (!url) return base;
  const prefix = url.pathname.replace(/\/+$/, '').replace(/\/v1\/(metrics|logs|traces)$/, '');
  url.pathname = `${prefix}/v1/${signal}`;
  return url.href;
}

function destinationFault(signal: Signal, address: string, headersFile: string | undefined): string | undefined {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol))
    return `${exporterVariable(signal, 'ENDPOINT')?.name} must be a full URL that starts with https:// or http://`;
  const protocol = exporterVariable(signal, 'PROTOCOL');
  if (protocol && !/^http\/(protobuf|json)$/i.test(protocol.value)) {
    const named = /^[\w/+-]{1,16}$/.test(protocol.value) ? protocol.value : 'a protocol';
    return `${protocol.name} names ${named}, which is not supported; use http/protobuf or http/json`;
  }
  if (isInTheClear(address) && (headersFile || exporterVariable(signal, 'HEADERS') || url.username || url.password))
    return 'headers go over plain HTTP only to loopback, so the endpoint must use https';
  return undefined;
}

function destinationOf({ otlp, tracing, network }: OtlpSections, signal: Signal): Destination | undefined {
  const exporters = wordIn(variable(`OTEL_${signal.toUpperCase()}_EXPORTER`)) ?? 'otlp';
  if (!exporters.split(/\s*,\s*/).includes('otlp')) return undefined;
  const forSpans = signal === 'traces' ? tracing.endpoint : undefined;
  const wanted = forSpans !== undefined || otlp.signals.includes(signal);
  const configured = wanted ? signalUrl(forSpans ?? otlp.endpoint, signal) : undefined;
  const general = wanted ? signalUrl(variable('OTEL_EXPORTER_OTLP_ENDPOINT')?.value, signal) : undefined;
  const url = ownVariable(signal, 'ENDPOINT')?.value ?? general ?? configured;
  if (!url) return undefined;

  // A variable that was left in a shell must not take the config's token to another server.
  const origins = [otlp.endpoint, tracing.endpoint].flatMap((endpoint) => (endpoint ? new URL(endpoint).origin : []));
  const trusted = origins.length === 0 || origins.includes(URL.parse(url)?.origin ?? '');
  const headersFile = trusted ? otlp.headers_file : undefined;
  const timeoutMs = millisecondsIn(exporterVariable(signal, 'TIMEOUT'));
  return {
    signal,
    queue: url === configured ? signal : `${signal}-env`,
    url,
    json: wordIn(exporterVariable(signal, 'PROTOCOL')) === 'http/json',
    gzip: wordIn(exporterVariable(signal, 'COMPRESSION')) === 'gzip',
    timeoutMs: Number.isNaN(timeoutMs) ? DEFAULT_TIMEOUT_MS : Math.min(timeoutMs || MAX_TIMEOUT_MS, MAX_TIMEOUT_MS),
    headersFile,
    network,
    tls: tlsFilesOf(signal, trusted ? otlp : undefined),
    attributes: otlp.attributes ?? {},
    fault: destinationFault(signal, url, headersFile),
  };
}

/** The signals that are on, by OpenTelemetry's variables and then by the config. There is no default address. */
export function destinationsOf(config: OtlpSections): Destination[] {
  if (wordIn(variable('OTEL_SDK_DISABLED')) === 'true') return [];
  return SIGNALS.flatMap((signal) => destinationOf(config, signal) ?? []);
}

export function isTraced(config: OtlpSections): boolean {
  return destinationsOf(config).some(({ signal }) => signal === 'traces');
}

/** By default metrics follow the cycle, within the minute that the rules allow between samples. */
export function metricIntervalMs(cycleSeconds: number): number {
  return millisecondsIn(variable('OTEL_METRIC_EXPORT_INTERVAL')) || Math.min(cycleSeconds, 60) * 1000;
}

/** `KEY=VALUE,KEY=VALUE`, where a value is percent-encoded and has none of the `barred` characters. */
const pairs = (barred: string) => new RegExp(String.raw`^(\s*[^,=\s][^,=]*=([^%${barred}]|%[\da-f]{2})*(,|$))+$`, 'i');
/** The variables whose wrong values OpenTelemetry ignores, with the values that they take. */
const FORMS: [name: RegExp, value: RegExp, warning: string][] = [
  [/^OTEL_EXPORTER_OTLP_(\w+_)?COMPRESSION$/, /^(gzip|none)$/i, 'is ignored, since it is neither gzip nor none'],
  [/^OTEL_(EXPORTER_OTLP_(\w+_)?TIMEOUT|METRIC_EXPORT_INTERVAL)$/, /^\d+$/, 'is ignored, since it is not milliseconds'],
  [/^OTEL_RESOURCE_ATTRIBUTES$/, pairs(',='), 'is ignored, since it is not KEY=VALUE,KEY=VALUE'],
  [
    /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/,
    pairs(','),
    'has a part that is ignored, since it is not NAME=VALUE,NAME=VALUE',
  ],
  [/^OTEL_SDK_DISABLED$/, /^(true|false)$/i, 'is ignored, since it is neither true nor false'],
  [
    new RegExp(`^OTEL_(${SIGNALS.join('|')})_EXPORTER$`, 'i'),
    /^(otlp|none)$/i,
    'names an exporter that is not supported; only otlp and none are',
  ],
];

/** A variable may be meant for another program in the same shell, so a wrong one stops no check. */
export function otlpWarnings(config: OtlpSections): string[] {
  const destinations = destinationsOf(config);
  if (destinations.length === 0 && !config.otlp.endpoint && !config.tracing.endpoint) return [];
  const ignored = Object.entries(process.env).flatMap(([name, value = '']) => {
    const [, form, warning] = FORMS.find(([known]) => known.test(name)) ?? [];
    return form && value.trim() && !form.test(value.trim()) ? `${name} ${warning}` : [];
  });
  const faults = destinations.flatMap(({ fault }) => (fault ? `cannot send over OTLP: ${fault}` : []));
  return [...new Set(faults), ...ignored];
}
