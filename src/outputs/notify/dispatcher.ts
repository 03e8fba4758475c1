import { instanceOf } from '../../config/otlp.ts';
import { Courier, type CourierOptions, type Route } from '../../delivery/courier.ts';
import { Outbox } from '../../delivery/outbox.ts';
import { alertKey, NOTIFIERS, type Notice, type NotifierName } from '../../model/notices.ts';
import type { Row } from '../../record/rows.ts';
import type { Snapshot } from '../../runner/resident.ts';
import { gathered, MAX_WAITING, noticeRows, waitingNotices } from './decide.ts';
import { desktopNotifier, type Notifier, notifierOf } from './notifiers.ts';

/** Three tries. Fewer are a blip. */
const GRACE_SECONDS = 3;

/** Turns what `serve` sees into notices, keeps them in the record, and has them delivered. It has no timer. */
export class Dispatcher {
  readonly #options: CourierOptions;
  readonly #desktop: Notifier;
  readonly #couriers: Courier<Row<'notice'>>[];
  #now?: Snapshot;

  /** `desktop` takes the place of the screen. */
  constructor({ desktop, ...options }: CourierOptions & { desktop?: Notifier }) {
    this.#options = options;
    this.#desktop = desktop ?? desktopNotifier(() => options.runtime.store.read().screen.banner_seen);
    this.#couriers = NOTIFIERS.map((name) => new Courier(this.#route(name), options));
  }

  observe(now: Snapshot): void {
    const rows = noticeRows(now);
    if (rows.length > 0) this.#options.runtime.store.add(() => rows);
    if (rows.length > 0 || now.config !== this.#now?.config) for (const courier of this.#couriers) courier.hurry();
    this.#now = now;
    void this.deliver(true);
  }

  /** Starts each delivery that is due. Call it every second. */
  deliver(hasNews = false): Promise<unknown> {
    return Promise.all(this.#couriers.map((courier) => courier.deliver(hasNews)));
  }

  stop(): void {
    for (const courier of this.#couriers) courier.stop();
  }

  #route(name: NotifierName): Route<Row<'notice'>> {
    const { runtime, log } = this.#options;
    const { store, clock } = runtime;
    const outbox = new Outbox(store, name, ['notice']);
    const notifier = () => this.#now && notifierOf(name, this.#now.config, this.#desktop);
    return {
      outbox,
      logged: { fields: { notifier: name }, stopped: 'a notifier is failing', resumed: 'a notifier works again' },
      batchSize: () => (notifier()?.groups() ? MAX_WAITING : 1),
      obstacle: () => notifier()?.obstacle(),
      graceSeconds: () => GRACE_SECONDS,
      waiting: () => {
        if (!this.#now || !notifier()) return undefined;
        const { rows, needless } = waitingNotices(store, name);
        if (needless.length > 0) outbox.done(needless);
        // A recovery that overtook its own alert would leave that firing at the receiver.
        const next = rows.filter((row) => rows.find(({ body }) => alertKey(body) === alertKey(row.body)) === row);
        return next.length > 0 && notifier()?.groups() ? gathered(next, this.#now, store) : next;
      },
      send: async (rows, signal) => {
        const [to, now] = [notifier(), this.#now];
        if (!to || !now) return { kind: 'unreachable', reason: 'it was turned off' };
        // The clock learns of a dark wake only by asking, and keeps asking by itself while one lasts.
        if (name === 'desktop' && (clock.read().dark || (await clock.readWithPower()).dark))
          return { kind: 'unreachable', reason: 'the screen is off' };
        const notices = rows.map(({ body }): Notice => body) as [Notice, ...Notice[]];
        const onLateFailure = () =>
          store.add(() =>
            rows.map(({ id, body }) => ({ id: `${id} again`, kind: 'notice', body: { ...body, to: [name] } })),
          );
        const failure = await to.send(notices, { instance: instanceOf(now.config, now.record), signal, onLateFailure });
        for (const { alert, status, labels } of failure ? [] : notices)
          log?.info({ notifier: name, alert, status, incident_id: labels.incident }, 'delivered a notice');
        return failure;
      },
      // On a full disk an incident is stored in the reserve, and a restart would otherwise announce it again.
      done: (rows) => outbox.done(rows, { evidence: rows.some(({ body }) => body.labels.incident) }),
    };
  }
}
