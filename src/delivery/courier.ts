import type { Log } from '../model/errors.ts';
import { sqliteFault } from '../record/sqlite.ts';
import type { Runtime } from '../runner/context.ts';
import type { Outbox } from './outbox.ts';
import type { Failure, Outcome } from './outcome.ts';

/** Nothing tells us that the network is back, so this is how late a delivery can then be. */
const LONGEST_WAIT_SECONDS = 60;
/** Before the one repeat of what may have arrived already. */
const UNCONFIRMED_WAIT_SECONDS = 600;
/** How long a loss counts as a failure, since the next delivery may be days away. */
const LOSS_SHOWN_SECONDS = 3600;

/** One destination: what it has not had yet, and how to hand that over. */
export interface Route<Item> {
  outbox: Pick<Outbox<never>, 'status' | 'note'>;
  /** How the log tells that it has stopped, and that it has resumed. */
  logged: { fields: Record<string, string>; stopped: string; resumed: string };
  /** The most that one message carries. A try that `mayBeInVain` is not worth much work. */
  batchSize(mayBeInVain?: boolean): number;
  /** In the order of sending. Undefined while the route is not this process's to serve. */
  waiting(mayBeInVain: boolean): Item[] | undefined;
  send(items: Item[], signal: AbortSignal): Promise<Outcome>;
  /** These need not be sent again. */
  done(items: Item[], lost: number): void;
  /** Why it cannot work, as far as that shows without sending anything. */
  obstacle(): string | undefined;
  /** The awake seconds after which such a failure is more than a blip. */
  graceSeconds(failure: Failure): number;
}

export interface CourierOptions {
  runtime: Runtime;
  log?: Log;
  onFault(error: unknown): void;
}

/**
 * Delivers along one route, by the one retry policy. While the server is away or busy, everything waits and keeps its
 * order. What it turns down is halved until the item at fault is alone, and that is set aside so that the rest goes on.
 */
export class Courier<Item extends { id: string } = { id: string }> {
  /** Why something waits, or was lately lost. */
  failure?: Failure;
  readonly #route: Route<Item>;
  readonly #options: CourierOptions;
  readonly #stop = new AbortController();
  /** By id. `takenBefore` is `#taken` at the start of the round in which the item was first refused. */
  #setAside = new Map<string, { refusals: number; unconfirmed: boolean; takenBefore: number }>();
  #taken = 0;
  #backoffSeconds = 0;
  /** The uptimes before which nothing is tried, and nothing that was set aside. */
  #until = { all: 0, setAside: 0 };
  /** In awake seconds. */
  #failingFrom?: number;
  #lossShownUntil = 0;
  #hasNews = true;
  #wakes = 0;
  #round?: Promise<void>;

  constructor(route: Route<Item>, options: CourierOptions) {
    this.#route = route;
    this.#options = options;
  }

  /** Call it each second, with `hasNews` if more may wait than before. It reads nothing while idle, and never rejects. */
  deliver(hasNews = false): Promise<void> | undefined {
    this.#hasNews ||= hasNews;
    if (!this.#hasNews && this.#setAside.size === 0) return this.#round;
    const { clock, system } = this.#options.runtime;
    const { sleeps, wakes } = clock.read();
    if (sleeps + wakes !== this.#wakes) this.hurry();
    this.#wakes = sleeps + wakes;
    const now = system.uptime();
    const isDue = this.#hasNews || (this.#setAside.size > 0 && now >= this.#until.setAside);
    if (isDue && now >= this.#until.all)
      this.#round ??= this.#drain()
        .catch((error) => this.#onFault(error))
        .finally(() => {
          this.#round = undefined;
        });
    return this.#round;
  }

  /** The network may be back, which is worth a try at once, unless the server has asked for a pause. */
  hurry(): void {
    if (!this.failure?.retryAfterMs) this.#until.all = 0;
    if (![...this.#setAside.values()].some(({ unconfirmed }) => unconfirmed)) this.#until.setAside = 0;
  }

  /** Ends what is under way, which stays in the outbox. */
  stop(): void {
    this.#stop.abort();
  }

  async #drain(): Promise<void> {
    const [route, takenBefore] = [this.#route, this.#taken];
    let size = route.batchSize(this.failure?.kind === 'unreachable');
    let items: Item[] | undefined = [];
    while (!this.#stop.signal.aborted) {
      if (this.#hasNews || items.length === 0) items = this.#due();
      if (!items) return;
      const refusals = this.#refusalsOf(items[0]);
      const batch = items.slice(0, size).filter((item) => this.#refusalsOf(item) === refusals);
      if (batch.length === 0) return this.#report();
      const failure = await route.send(batch, this.#stop.signal);
      if (this.#stop.signal.aborted) return;
      if (!failure || this.#isLost(batch, failure)) {
        this.#finish(batch, failure);
        [items, size] = [items.slice(batch.length), Math.min(2 * size, route.batchSize())];
      } else if (failure.kind === 'unreachable' || failure.kind === 'busy') {
        return this.#pause(failure);
      } else if (batch.length > 1 && (failure.kind === 'rejected' || failure.kind === 'crashed')) {
        size = Math.ceil(batch.length / 2);
      } else {
        this.#putAside(batch, failure, takenBefore);
        // One failed retry is enough for now, however much was set aside.
        items = refusals > 0 ? [] : items.slice(batch.length);
      }
    }
  }

  #refusalsOf(item: Item | undefined): number {
    return (item && this.#setAside.get(item.id)?.refusals) ?? 0;
  }

  /** What may be tried now, with the least refused first. */
  #due(): Item[] | undefined {
    const { clock, system } = this.#options.runtime;
    const waiting = this.#route.waiting(this.failure?.kind === 'unreachable');
    const ids = new Set(waiting?.map(({ id }) => id));
    this.#hasNews = false;
    this.#setAside = new Map([...this.#setAside].filter(([id]) => ids.has(id)));
    if (this.#setAside.size === 0) this.#until.setAside = 0;
    if (ids.size === 0 && clock.read().awakeSeconds >= this.#lossShownUntil) this.failure = undefined;
    const mayRetry = system.uptime() >= this.#until.setAside;
    return waiting
      ?.filter((item) => mayRetry || this.#refusalsOf(item) === 0)
      .sort((a, b) => this.#refusalsOf(a) - this.#refusalsOf(b));
  }

  /** A server that refuses everything may be at fault itself, so only one that takes others is believed. */
  #isLost([item, ...others]: Item[], { kind, expendable }: Failure): boolean {
    const before = item && this.#setAside.get(item.id);
    if (kind === 'partial' || (kind === 'unconfirmed' && before?.unconfirmed)) return true;
    return Boolean(expendable && others.length === 0 && before && this.#taken > before.takenBefore);
  }

  #finish(batch: Item[], loss: Outcome): void {
    this.#route.done(batch, loss?.lost ?? 0);
    for (const { id } of batch) this.#setAside.delete(id);
    if (!loss) this.#taken++;
    if (loss || this.#setAside.size === 0) this.failure = loss;
    this.#lossShownUntil = loss ? this.#options.runtime.clock.read().awakeSeconds + LOSS_SHOWN_SECONDS : 0;
  }

  #putAside(batch: Item[], failure: Failure, takenBefore: number): void {
    const unconfirmed = failure.kind === 'unconfirmed';
    if (this.#setAside.size === 0 || this.#refusalsOf(batch[0]) > 0) this.#backOff();
    for (const item of batch) {
      const refusals = this.#refusalsOf(item) + 1;
      this.#setAside.set(item.id, { takenBefore, ...this.#setAside.get(item.id), refusals, unconfirmed });
    }
    const seconds = unconfirmed ? UNCONFIRMED_WAIT_SECONDS : this.#backoffSeconds;
    this.#until.setAside = Math.max(this.#until.setAside, this.#options.runtime.system.uptime() + seconds);
    this.failure = failure;
  }

  #pause(failure: Failure): void {
    this.#backOff();
    const seconds = Math.max(this.#backoffSeconds, (failure.retryAfterMs ?? 0) / 1000);
    this.#until.all = this.#options.runtime.system.uptime() + seconds;
    [this.failure, this.#hasNews] = [failure, true];
    this.#report();
  }

  #backOff(): void {
    this.#backoffSeconds = Math.min(2 * this.#backoffSeconds || 1, LONGEST_WAIT_SECONDS);
  }

  /** A busy record passes. Anything else is a bug, and must not be logged at each try. */
  #onFault(error: unknown): void {
    const reason = sqliteFault(error) ? 'the record cannot be read' : 'an internal fault';
    if (!sqliteFault(error) && this.failure?.reason !== reason) this.#options.onFault(error);
    this.#pause({ kind: 'busy', reason });
  }

  /** Keeps in the record how it is going. Once failing, a route stays so until it works, through a restart too. */
  #report(): void {
    const { outbox, logged } = this.#route;
    const { failure } = this;
    const [old, obstacle] = [outbox.status, this.#route.obstacle()];
    const { awakeSeconds, nowMs } = this.#options.runtime.clock.read();
    this.#failingFrom = failure && (this.#failingFrom ?? awakeSeconds);
    if (!failure) this.#backoffSeconds = 0;
    const isPastGrace = failure && awakeSeconds - (this.#failingFrom ?? 0) >= this.#route.graceSeconds(failure);
    const reason = obstacle ?? failure?.reason;
    outbox.note({ reason, failing: Boolean(obstacle || isPastGrace || (failure && old.failing)) }, nowMs);
    if (reason && reason !== old.reason) this.#options.log?.warn({ ...logged.fields, cause: reason }, logged.stopped);
    if (!reason && old.reason) this.#options.log?.info(logged.fields, logged.resumed);
  }
}
