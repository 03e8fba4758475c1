import type { Config } from '../../config/load.ts';
import { instanceOf } from '../../config/otlp.ts';
import type { Log } from '../../model/log.ts';
import { NOTIFIERS, type NotifierName } from '../../model/notices.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { Courier } from './courier.ts';
import { noticeRows } from './decide.ts';
import { desktopNotifier } from './desktop.ts';
import type { Notifier } from './notifier.ts';
import { notifiersOf } from './notifiers.ts';

const INSPECT_EVERY_SECONDS = 60;

export interface DispatcherOptions {
  runtime: Runtime;
  log: Log;
  onFault(error: unknown): void;
  /** Takes the place of the screen. */
  desktop?: Notifier;
}

/** Turns what `serve` sees into notices, queues them in the record, and has them delivered. It has no timer. */
export class Dispatcher {
  readonly #options: DispatcherOptions;
  readonly #abort = new AbortController();
  readonly #desktop: Notifier;
  readonly #couriers: Map<NotifierName, Courier>;
  #config?: Config;
  #inspectedAt = Number.NEGATIVE_INFINITY;
  #lastWakeMs?: number;

  constructor(options: DispatcherOptions) {
    const { runtime, log } = options;
    this.#options = options;
    this.#desktop = options.desktop ?? desktopNotifier();
    const instance = () => instanceOf(this.#config as Config, runtime.store.read());
    const shared = { runtime, log, signal: this.#abort.signal, instance };
    this.#couriers = new Map(NOTIFIERS.map((name) => [name, new Courier(name, shared)]));
  }

  observe(now: Snapshot): void {
    const { config, time } = now;
    if (config !== this.#config) this.#configure(config);
    const rows = noticeRows(now);
    if (rows.length > 0) this.#options.runtime.store.add(() => rows);
    const inspect = time.awakeSeconds - this.#inspectedAt >= INSPECT_EVERY_SECONDS;
    if (inspect) this.#inspectedAt = time.awakeSeconds;
    for (const [name, courier] of this.#couriers) {
      if (inspect) courier.inspect();
      if (
        time.lastWakeMs !== this.#lastWakeMs ||
        rows.some((row) => row.kind === 'notice' && row.body.to.includes(name))
      )
        courier.hurry();
    }
    this.#lastWakeMs = time.lastWakeMs;
    void this.deliver();
  }

  /** Starts each delivery that is due. Call it every second. */
  deliver(): Promise<unknown> {
    const working = [...this.#couriers.values()].map((courier) => courier.deliver());
    return Promise.all(working).catch(this.#options.onFault);
  }

  /** What was under way stays in the queue. */
  stop(): void {
    this.#abort.abort();
  }

  #configure(config: Config): void {
    const notifiers = notifiersOf(config, this.#desktop);
    for (const [name, courier] of this.#couriers) courier.use(notifiers[name]);
    this.#config = config;
    this.#inspectedAt = Number.NEGATIVE_INFINITY;
  }
}
