import type { RouteStatus } from '../model/record.ts';
import { HOUR_MS } from '../model/time.ts';
import { deliveryRow, type Kind, type Row, routeRow } from '../record/rows.ts';
import type { RecordStore } from '../record/store.ts';

/** A row can reach the file after later ones, as when another process had to wait. So we look back from the mark. */
const LOOK_BACK_MS = HOUR_MS;

/** What one destination has not had yet: the facts of some kinds for which the record has no delivery. */
export class Outbox<K extends Kind> {
  readonly #store: RecordStore;
  readonly #route: string;
  readonly #kinds: readonly K[];
  readonly #firstMark: number;

  /** A route that the record does not know yet starts with the facts since `sinceMs`. */
  constructor(store: RecordStore, route: string, kinds: readonly K[], sinceMs = 0) {
    this.#store = store;
    this.#route = route;
    this.#kinds = kinds;
    this.#firstMark = sinceMs + LOOK_BACK_MS;
  }

  get status(): RouteStatus {
    return this.#store.read().routes[this.#route] ?? {};
  }

  /** Oldest first. It writes nothing. */
  waiting(limit: number): Row<K>[] {
    const { mark = this.#firstMark } = this.status;
    return this.#store.history.after(mark - LOOK_BACK_MS, this.#kinds, limit, this.#route);
  }

  /** Notes that these need not be sent again. As `evidence`, that is stored even on a full disk. */
  done(rows: Row<K>[], { dropped = 0, evidence = false } = {}): void {
    this.#store.add(({ routes: { [this.#route]: old } }) => [
      routeRow(this.#route, { ...old, dropped: (old?.dropped ?? 0) + dropped }),
      ...rows.map(({ id }) => ({ ...deliveryRow(this.#route, id), evidence })),
    ]);
  }

  /** Keeps how the last try went. Now and then it moves the mark, so that a search for what waits stays short. */
  note({ reason, failing = false }: Pick<RouteStatus, 'reason' | 'failing'>, nowMs: number): void {
    const old = this.status;
    let { mark = this.#firstMark } = old;
    if (nowMs - mark > LOOK_BACK_MS) mark = Math.max(mark, (this.waiting(1)[0]?.stamp ?? Math.floor(nowMs)) - 1);
    const isNews = reason !== old.reason || failing !== Boolean(old.failing) || old.mark === undefined;
    if (isNews || mark !== old.mark) this.#store.add(() => [routeRow(this.#route, { ...old, mark, reason, failing })]);
    if (isNews) this.#store.save();
  }
}
