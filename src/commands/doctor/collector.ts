import { instanceOf } from '../../config/otlp.ts';
import { type Destination, destinationsOf } from '../../config/otlp-destinations.ts';
import { loadSdk } from '../../outputs/otlp/load.ts';
import { LOCAL_NETWORK_ADVICE } from '../../platform/launchd/privacy.ts';
import type { Context } from '../../runner/context.ts';
import type { Diagnosis } from './diagnosis.ts';

const TIMEOUT_MS = 3000;

interface Trouble {
  signal: string;
  status: 'failed' | 'warning';
  reason: string;
  fix?: string;
}

function fixFor(reason: string): string {
  if (/^OTEL_/.test(reason)) return 'Mend that variable, or unset it.';
  if (/ 40[13]\b|header/i.test(reason))
    return 'Check the token in otlp.headers_file, and that the endpoint uses https.';
  if (/wants https/.test(reason))
    return 'Start the endpoint with https://, and see whether it needs a client certificate.';
  if (/ 404\b/.test(reason)) return 'Check the path of the endpoint, and list in otlp.signals only what it takes.';
  const fix = "Check otlp.endpoint and the OTEL_* variables. It must be the collector's OTLP/HTTP port, usually 4318.";
  return reason.includes('EHOSTUNREACH') ? `${fix} ${LOCAL_NETWORK_ADVICE}` : fix;
}

async function troubleWith(destination: Destination, context: Context): Promise<Trouble[]> {
  const { signal, queue } = destination;
  const timeoutMs = Math.min(destination.timeoutMs, TIMEOUT_MS);
  const { send } = await loadSdk();
  const record = context.store.read();
  const outcome = await send({ ...destination, timeoutMs }, {}, instanceOf(context.config, record), context.signal);
  // Loki answers 422 to an export that is empty, which still shows that the way is open.
  if (outcome.kind !== 'accepted' && !outcome.reason.endsWith('422'))
    return [{ signal, status: 'failed', reason: outcome.reason, fix: 'fix' in outcome ? outcome.fix : undefined }];
  // The service may fail where a terminal does not, and a collector may reject data though it takes an empty export.
  const failure = record.routes[queue]?.reason;
  return failure
    ? [{ signal, status: 'warning', reason: `it answers now, but the last export failed: ${failure}` }]
    : [];
}

/** Sends an empty export of each signal, just as a real one would go. */
export async function diagnoseCollector(context: Context): Promise<Diagnosis> {
  const name = 'collector';
  const destinations = destinationsOf(context.config);
  if (destinations.length === 0) return { name, status: 'skipped', detail: 'no OTLP endpoint is set' };
  const troubles = (await Promise.all(destinations.map((to) => troubleWith(to, context)))).flat();
  const worst = troubles.find(({ status }) => status === 'failed') ?? troubles[0];
  const list = (items: { signal: string }[]) => items.map(({ signal }) => signal).join(', ');
  if (!worst) return { name, status: 'ok', detail: `the collector takes ${list(destinations)} over OTLP` };
  const detail = [...new Set(troubles.map(({ reason }) => reason))]
    .map((reason) => `${list(troubles.filter((trouble) => trouble.reason === reason))}: ${reason}`)
    .join('; ');
  return { name, status: worst.status, detail, fix: worst.fix ?? fixFor(worst.reason) };
}
