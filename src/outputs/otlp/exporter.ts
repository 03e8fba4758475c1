import { isDeepStrictEqual } from 'node:util';
import { isLoopback } from '../../config/address.ts';
import type { Config } from '../../config/load.ts';
import { instanceOf, type OtlpSections } from '../../config/otlp.ts';
import { type Destination, destinationsOf } from '../../config/otlp-destinations.ts';
import { Courier, type CourierOptions } from '../../delivery/courier.ts';
import type { Failure } from '../../delivery/outcome.ts';
import { errorCode, UsageError } from '../../model/errors.ts';
import type { Signal } from '../../model/states.ts';
import { ServeLock } from '../../record/folder.ts';
import type { Context } from '../../runner/context.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { eventSource, metricSource, type Source } from './sources.ts';

let sdk: typeof import('./sdk.ts') | undefined;

/** The SDK is large, so it is the one part that `serve` loads only if it is configured. */
export async function loadSdk(): Promise<NonNullable<typeof sdk>> {
  sdk ??= await import('./sdk.ts').catch((error) => {
    if (errorCode(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new UsageError('the package was upgraded under this process, so turning OTLP on needs a restart');
  });
  return sdk;
}

/** Loads the SDK along with the config. By the time of the first export, an upgrade may have deleted its file. */
export async function prepareOtlp(config: OtlpSections): Promise<void> {
  if (destinationsOf(config).length > 0) await loadSdk();
}

/** Awake seconds. A laptop on a long flight, or off its VPN for an afternoon, has no fault. */
const OFFLINE_GRACE = 4 * 3600;
/** For a collector that answers with a fault of its own, or that runs on this machine. */
const RESTART_GRACE = 600;

function graceSeconds({ url }: Destination, { kind }: Failure): number {
  if (kind === 'unreachable' && !isLoopback(URL.parse(url)?.hostname ?? '')) return OFFLINE_GRACE;
  return ['unreachable', 'busy', 'crashed'].includes(kind) ? RESTART_GRACE : 0;
}

interface OtlpOptions extends CourierOptions {
  /** Only `serve` has one, and without it no metrics are sent. */
  snapshot?(): Snapshot;
  /** Ends every request. */
  deadline?: AbortSignal;
}

/** OTLP, without a timer. Each signal goes its own way, and no check waits for any. */
export class OtlpExporter {
  readonly #options: OtlpOptions;
  #config?: Config;
  #record?: object;
  #routes: { signal: Signal; courier: Courier; lock: ServeLock; isDue?(): boolean }[] = [];

  constructor(options: OtlpOptions) {
    this.#options = options;
  }

  get failures(): (Failure & { signal: Signal })[] {
    return this.#routes.flatMap(({ signal, courier: { failure } }) => (failure ? { ...failure, signal } : []));
  }

  configure(config: Config): void {
    const settings = (of?: Config) => [of?.otlp, of?.tracing, of?.network];
    if (isDeepStrictEqual(settings(this.#config), settings(config))) return;
    this.stop();
    this.#config = config;
    const { runtime, snapshot } = this.#options;
    const current = snapshot && (() => this.#withoutOutage(snapshot()));
    for (const to of destinationsOf(config)) {
      const lock = new ServeLock(runtime.store.folder, `otlp-${to.queue}.lock`);
      if (to.signal !== 'metrics') this.#add(to, config, lock, eventSource(to, runtime, lock));
      else if (current) this.#add(to, config, lock, metricSource(to, runtime, current));
    }
  }

  /** Starts whatever is due, and resolves when that has ended. Call it every second. */
  async tick(): Promise<void> {
    if (this.#routes.length === 0) return;
    const before = this.#record;
    this.#record = this.#options.runtime.store.read();
    await Promise.all(this.#routes.map(({ courier, isDue }) => courier.deliver(this.#record !== before || isDue?.())));
  }

  stop(): void {
    for (const { courier, lock } of this.#routes.splice(0)) {
      courier.stop();
      lock.release();
    }
  }

  /** If these metrics arrive the outage is over, and they must not bring an alert about it. */
  #withoutOutage(now: Snapshot): Snapshot {
    if (!this.failures.some(({ signal, kind }) => signal === 'metrics' && kind !== 'partial')) return now;
    const otlp = now.otlp.map((route) => ({ ...route, failing: false }));
    return { ...now, otlp, alerts: now.alerts.filter(({ labels }) => !labels.signal) };
  }

  #add<Item extends { id: string }>(to: Destination, config: Config, lock: ServeLock, source: Source<Item>): void {
    const { runtime, deadline } = this.#options;
    const { signal } = to;
    const send = async (items: Item[], stop: AbortSignal) => {
      const instance = instanceOf(config, runtime.store.read());
      const failure = await (await loadSdk()).send(to, source.contentOf(items), instance, deadline ?? stop);
      // The collector is back, so the other signals need not wait either.
      if (!failure && courier.failure) for (const other of this.#routes) other.courier.hurry();
      return failure;
    };
    const logged = { fields: { signal }, stopped: 'cannot send over OTLP', resumed: 'sending over OTLP again' };
    const route = { ...source, send, logged, obstacle: () => to.fault, graceSeconds: graceSeconds.bind(null, to) };
    const courier: Courier = new Courier<Item>(route, this.#options);
    this.#routes.push({ signal, courier, lock, isDue: source.isDue });
  }
}

/** For a command: sends the events and spans that wait, unless `serve` does, and gives up after `patienceMs` in all. */
export async function sendWaiting(context: Context, patienceMs: number): Promise<OtlpExporter['failures']> {
  if (destinationsOf(context.config).every(({ signal, fault }) => fault || signal === 'metrics')) return [];
  await loadSdk();
  const exporter = new OtlpExporter({ runtime: context, onFault() {}, deadline: AbortSignal.timeout(patienceMs) });
  exporter.configure(context.config);
  await exporter.tick();
  const { failures } = exporter;
  exporter.stop();
  return failures;
}
