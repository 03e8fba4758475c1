import { Outbox } from '../../delivery/outbox.ts';
import type { Log } from '../../model/log.ts';
import { alertKey, type NotifierName } from '../../model/notices.ts';
import type { Row } from '../../record/rows.ts';
import type { Runtime } from '../../runner/context.ts';
import { waitingNotices } from './decide.ts';
import type { Notifier } from './notifier.ts';

/** Nothing tells us that the network is back, so this is how late a notice can then be. */
const LONGEST_WAIT_SECONDS = 60;
/** Fewer failures in a row are a blip. */
const FAILURES_TO_FAIL = 3;
/** The wait after a try that says nothing about the notifier. */
const PAUSE_SECONDS = 10;

export interface CourierOptions {
  runtime: Runtime;
  log: Log;
  signal: AbortSignal;
  instance(): string;
}

type Delivery = Row<'notice'>;

/** Hands one notifier its queue, a notice at a time, and tries again after a wait that doubles. */
export class Courier {
  readonly #name: NotifierName;
  readonly #options: CourierOptions;
  readonly #outbox: Outbox<'notice'>;
  #notifier?: Notifier;
  #failures = 0;
  #recoveryFailed = false;
  /** The uptime of the next try. Absent while the queue is known to be empty. */
  #dueAt?: number;
  #working?: Promise<void>;

  constructor(name: NotifierName, options: CourierOptions) {
    this.#name = name;
    this.#options = options;
    this.#outbox = new Outbox(options.runtime.store, name, ['notice']);
  }

  use(notifier: Notifier | undefined): void {
    this.#notifier = notifier;
    this.#failures = 0;
    this.hurry();
  }

  /** Ends any wait. */
  hurry(): void {
    this.#dueAt = 0;
  }

  /** Judges a notifier that has nothing to deliver by what can be seen of it. */
  inspect(): void {
    if (this.#notifier && !this.#next()) this.#judge(this.#notifier.obstacle());
  }

  /** Delivers what is due. It costs nothing while the queue is empty. */
  deliver(): Promise<void> | undefined {
    if (this.#dueAt !== undefined && this.#dueAt <= this.#options.runtime.system.uptime()) {
      this.#working ??= this.#drain().finally(() => {
        this.#working = undefined;
        // After a fault of our own, nothing else would set a next try.
        if (this.#next()) this.#wait(PAUSE_SECONDS);
      });
    }
    return this.#working;
  }

  #queue(): Delivery[] {
    return waitingNotices(this.#options.runtime.store, this.#name);
  }

  /** Security goes first. Some receivers refuse every recovery, so once one has failed they wait for the alerts. */
  #next(): Delivery | undefined {
    const all = this.#queue();
    const alerts = all.filter(({ body: notice }) => notice.status === 'firing');
    const due = this.#recoveryFailed && alerts.length > 0 ? alerts : all;
    return due.find(({ body: notice }) => notice.class === 'security') ?? due[0];
  }

  async #drain(): Promise<void> {
    const { runtime, signal, instance } = this.#options;
    for (let delivery = this.#next(); delivery && this.#notifier && !signal.aborted; delivery = this.#next()) {
      const [sent, notifier] = [delivery, this.#notifier];
      this.#dueAt = undefined;
      if (this.#name === 'desktop' && (await this.#isDark())) return this.#wait(PAUSE_SECONDS);
      const { sleeps } = runtime.clock.read();
      const onLateFailure = (reason: string) => {
        runtime.store.add(() => [{ id: `${sent.id} again`, kind: 'notice', body: { ...sent.body, to: [this.#name] } }]);
        this.#failed(reason, true);
      };
      const reason = await notifier.send(sent.body, { instance: instance(), signal, onLateFailure });
      if (signal.aborted) return;
      if (sent.body.status === 'resolved') this.#recoveryFailed = reason !== undefined;
      if (reason) {
        // A sleep cuts every connection, and a dark wake often has no network.
        const time = runtime.clock.read();
        return this.#failed(reason, time.fullyAwake && time.sleeps === sleeps);
      }
      this.#taken(sent);
    }
    this.#dueAt = undefined;
  }

  /** The clock learns of a dark wake only by asking, and keeps asking by itself while one lasts. */
  async #isDark(): Promise<boolean> {
    const { clock } = this.#options.runtime;
    return clock.read().dark || (await clock.readWithPower()).dark;
  }

  #taken(delivery: Delivery): void {
    const { alert, status, labels } = delivery.body;
    // A repeat needs no second notice, and a recovery that this alert has overtaken would end it.
    const own = this.#queue().filter(({ body }) => alertKey(body) === alertKey(delivery.body));
    const next = own.findIndex(({ body, stamp }) => stamp > delivery.stamp && body.status !== status);
    // On a full disk the incident is stored in the reserve, and a restart would otherwise announce it again.
    this.#outbox.done(next < 0 ? own : own.slice(0, next), { evidence: labels.incident !== undefined });
    this.#options.log.info({ notifier: this.#name, alert, status, incident: labels.incident }, 'delivered a notice');
    this.#failures = 0;
    this.#judge(undefined);
  }

  #failed(reason: string, counts: boolean): void {
    this.#wait(counts ? Math.min(2 ** this.#failures, LONGEST_WAIT_SECONDS) : PAUSE_SECONDS);
    if (counts && ++this.#failures >= FAILURES_TO_FAIL) this.#judge(reason);
  }

  /** A `hurry` that came during the last try stands. */
  #wait(seconds: number): void {
    this.#dueAt ??= this.#options.runtime.system.uptime() + seconds;
  }

  #judge(failure: string | undefined): void {
    const { log } = this.#options;
    const notifier = this.#name;
    if (this.#outbox.status.reason === failure) return;
    this.#outbox.note({ reason: failure, failing: failure !== undefined });
    if (failure) log.warn({ notifier, cause: failure }, 'a notifier is failing');
    else log.info({ notifier }, 'a notifier works again');
  }
}
