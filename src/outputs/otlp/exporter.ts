import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../config/load.ts';
import { destinationsOf, metricIntervalMs } from '../../config/otlp-destinations.ts';
import type { Log } from '../../model/log.ts';
import type { RecordState } from '../../model/record.ts';
import { faultOf } from '../../record/sqlite.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { Sender } from './sender.ts';

export const OTLP_TICK_MS = 1000;

export interface OtlpOptions {
  runtime: Runtime;
  log: Log;
  onFault(error: unknown): void;
  snapshot(): Snapshot;
}

interface Job {
  sender: Sender;
  running?: Promise<void>;
  /** The record as it was when nothing was left to send. */
  settled?: RecordState;
}

function statesIn({ rows, incidents }: Snapshot): string {
  return JSON.stringify([
    rows.map(({ state, proof, result }) => [state, proof, result?.cause]),
    incidents.map(({ id }) => id),
  ]);
}

/** OTLP in `serve`, without its timer. Each signal goes its own way, and no check waits for any. */
export class OtlpExporter {
  readonly #options: OtlpOptions;
  #config?: Config;
  #jobs: Job[] = [];
  #pushed = { atMs: Number.NEGATIVE_INFINITY, states: '' };
  #wakes = 0;

  constructor(options: OtlpOptions) {
    this.#options = options;
  }

  configure(config: Config): void {
    const old = this.#config;
    this.#config = config;
    if (old && isDeepStrictEqual([old.otlp, old.tracing], [config.otlp, config.tracing])) return;
    this.stop();
    this.#pushed.states = '';
    this.#jobs = destinationsOf(config).map((to) => ({ sender: new Sender(to, config, this.#options.runtime) }));
  }

  /** Starts whatever is due, and resolves when that has ended. It never rejects. */
  async tick(): Promise<void> {
    if (this.#jobs.length === 0) return;
    const { clock, system } = this.#options.runtime;
    const { sleeps, wakes } = clock.read();
    if (sleeps + wakes !== this.#wakes) this.#hurry();
    this.#wakes = sleeps + wakes;
    for (const job of this.#jobs) {
      job.sender.noteHealth();
      if (job.running || !job.sender.health.mayTry(system.uptime() * 1000)) continue;
      job.running = this.#run(job)
        .catch((error) => this.#onError(job, error))
        .finally(() => {
          job.running = undefined;
        });
    }
    await Promise.all(this.#jobs.map(({ running }) => running));
  }

  stop(): void {
    for (const { sender } of this.#jobs) sender.stop();
    this.#jobs = [];
  }

  #hurry(): void {
    for (const { sender } of this.#jobs) sender.health.hurry();
  }

  /** A busy record passes. Anything else is a bug, and must not be logged every second. */
  #onError({ sender }: Job, error: unknown): void {
    if (faultOf(error)) return;
    const { onFault, runtime } = this.#options;
    const failure = { kind: 'refused', reason: 'an internal fault' } as const;
    if (sender.health.failure?.reason !== failure.reason) onFault(error);
    sender.health.note(failure, runtime.clock.read().awakeSeconds, runtime.system.uptime() * 1000);
  }

  async #run(job: Job): Promise<void> {
    const { sender } = job;
    const { signal } = sender.destination;
    const { log, runtime } = this.#options;
    const { failure: before, isHeldUp: wasHeldUp } = sender.health;
    const record = runtime.store.read();
    if (signal === 'metrics') job.settled = (await this.#push(job, record)) ? record : undefined;
    else if (sender.claim() && record !== job.settled) job.settled = (await sender.drain()) ? record : undefined;

    const after = sender.health.failure;
    if (wasHeldUp && !sender.health.isHeldUp) this.#hurry();
    if (after && after.kind !== before?.kind) log.warn({ signal, cause: after.reason }, 'cannot send over OTLP');
    if (before && !after) log.info({ signal }, 'sending over OTLP again');
  }

  /** Metrics go at each interval, and at once when a state changes, since the lid may close before the next. */
  async #push({ sender, settled }: Job, record: RecordState): Promise<boolean> {
    const atMs = this.#options.runtime.system.uptime() * 1000;
    const intervalMs = metricIntervalMs(this.#config?.unattended.interval_seconds ?? 0);
    const due = atMs - this.#pushed.atMs >= intervalMs - OTLP_TICK_MS / 2;
    if (!due && record === settled) return true;
    const snapshot = this.#options.snapshot();
    const states = statesIn(snapshot);
    if (!due && states === this.#pushed.states) return true;
    // If this one arrives the outage is over, and it must not bring an alert about it.
    const otlp = snapshot.otlp.map((view) => ({ ...view, failing: view.failing && !sender.health.isHeldUp }));
    await sender.send({ snapshot: { ...snapshot, otlp } });
    if (!sender.health.isHeldUp) this.#pushed = { atMs, states };
    return !sender.health.isHeldUp;
  }
}
