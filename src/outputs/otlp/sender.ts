import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Config } from '../../config/load.ts';
import { instanceOf } from '../../config/otlp.ts';
import type { Destination } from '../../config/otlp-destinations.ts';
import { Outbox } from '../../delivery/outbox.ts';
import { EVENT_TYPES, type EventType, type HistoryEvent } from '../../model/events.ts';
import type { Report } from '../../model/report.ts';
import { DAY_MS, HOUR_MS } from '../../model/time.ts';
import { ServeLock } from '../../record/serve-lock.ts';
import type { Runtime } from '../../runner/context.ts';
import type { Content, Failure, Outcome } from './content.ts';
import { Health } from './health.ts';
import { loadSdk } from './load.ts';

/** With 20 canaries, this many runs stay under the megabyte that proxies commonly allow. */
const BATCH = 25;
/** The time that a run has to finish after it opened an incident, after a wake, and at all. */
const FINISH_MS = { incident: 30_000, wake: 600_000, run: HOUR_MS };

function isUnclear(outcome: Outcome | undefined): outcome is Failure & { itemsInDoubt: number } {
  return outcome !== undefined && 'itemsInDoubt' in outcome;
}

/** Sends one signal, and keeps in the record how far it has got. */
export class Sender {
  readonly destination: Destination;
  readonly health: Health;
  readonly #config: Config;
  readonly #runtime: Runtime;
  readonly #outbox: Outbox<EventType>;
  readonly #lock: ServeLock;
  readonly #stop = new AbortController();
  readonly #patienceMs?: number;
  #deadline?: AbortSignal;

  /** `patienceMs` limits all of its requests together. */
  constructor(destination: Destination, config: Config, runtime: Runtime, patienceMs?: number) {
    this.destination = { ...destination, timeoutMs: Math.min(destination.timeoutMs, patienceMs ?? Infinity) };
    this.#patienceMs = patienceMs;
    this.health = new Health(destination.url);
    this.#config = config;
    this.#runtime = runtime;
    const kinds = destination.signal === 'traces' ? (['credentialed_run', 'incident_opened'] as const) : EVENT_TYPES;
    this.#outbox = new Outbox(runtime.store, destination.queue, kinds, runtime.system.nowMs() - DAY_MS);
    this.#lock = new ServeLock(runtime.store.folder, `otlp-${destination.queue}.lock`);
  }

  /** Keeps in the record how the exports are going. After a restart, a failure stands until one gets through. */
  noteHealth(): void {
    const { health, destination } = this;
    const { failing } = this.#outbox.status;
    if (!health.hasTried && !destination.fault) {
      this.#outbox.note(this.#outbox.status);
      return;
    }
    const isFailing = health.isFailing(this.#runtime.clock.read().awakeSeconds) || (failing && health.isHeldUp);
    this.#outbox.note({
      reason: destination.fault ?? health.failure?.reason,
      failing: Boolean(destination.fault ?? isFailing),
    });
  }

  /** One process sends a queue, so that a `check` beside `serve` repeats nothing. False while another does. */
  claim(): boolean {
    return !this.#stop.signal.aborted && this.#lock.keep();
  }

  /** Ends the request that is under way. What it carried stays in the queue. */
  stop(): void {
    this.#stop.abort();
    this.#lock.release();
  }

  /** Sends what waits, in order, and tells whether it came to the end. */
  async drain(): Promise<boolean> {
    while (this.claim() && !this.#deadline?.aborted) {
      const waiting = this.#outbox.waiting(2 * BATCH);
      const rows = waiting.filter(({ body }) => !this.#mayStillFinish(body)).slice(0, BATCH);
      if (rows.length === 0) return waiting.length === 0;
      const events = rows.map(({ body }) => body);
      const runs = new Map(
        events.flatMap((event) => this.#runOf(event) ?? []).map((report) => [report.run_id, report]),
      );
      const isEmpty = this.destination.signal === 'traces' && runs.size === 0;
      const outcome = isEmpty ? await nextTurn(undefined) : await this.send({ events, reports: [...runs.values()] });
      if (this.#stop.signal.aborted || (outcome && this.health.isHeldUp)) break;
      this.#outbox.done(rows, { dropped: outcome?.kind === 'rejected' ? outcome.dropped : 0 });
    }
    return false;
  }

  /** The run whose spans an event brings: a credentialed one, or an unattended one that opened an incident. */
  #runOf(event: HistoryEvent): Report | undefined {
    if (event.type === 'credentialed_run') return event.report.trace_id ? event.report : undefined;
    const report =
      event.type === 'incident_opened' && event.run_id ? this.#runtime.store.history.run(event.run_id) : undefined;
    return report?.lane === 'unattended' && report.trace_id ? report : undefined;
  }

  /** Only its age tells a run that was killed from one that waits for an approval, or slept. */
  #mayStillFinish(event: HistoryEvent): boolean {
    const { nowMs, sleeps, fullyAwake, lastWakeMs } = this.#runtime.clock.read();
    const ageMs = Math.abs(nowMs - Date.parse(event.time));
    if (event.type !== 'credentialed_run')
      return (
        this.destination.signal === 'traces' && Boolean(this.#runOf(event)?.unfinished) && ageMs < FINISH_MS.incident
      );
    const justWoke = sleeps > 0 && (!fullyAwake || nowMs - lastWakeMs < FINISH_MS.wake);
    return Boolean(event.report.unfinished) && (ageMs < FINISH_MS.run || justWoke);
  }

  async send(content: Content): Promise<Outcome> {
    const outcome = await this.#export(content);
    if (this.#stop.signal.aborted) return outcome;
    const { clock, system } = this.#runtime;
    this.health.note(outcome, clock.read().awakeSeconds, system.uptime() * 1000);
    this.noteHealth();
    return outcome;
  }

  /**
   * OTLP forbids sending a refused batch again, but an expired token or a server that is out of order must not cost the
   * evidence. An empty export tells the two apart: while that fails too the batch waits, and otherwise it is at fault.
   */
  async #export(content: Content): Promise<Outcome> {
    const sdk = await loadSdk();
    if (this.#patienceMs) this.#deadline ??= AbortSignal.timeout(this.#patienceMs);
    const stop = this.#deadline ?? this.#stop.signal;
    const instance = instanceOf(this.#config, this.#runtime.store.read());
    const send = (what: Content) => sdk.send(this.destination, what, instance, stop);
    const emptyExportFailure = async () => {
      const outcome = await send({});
      return outcome.kind === 'accepted' || outcome.kind === 'rejected' ? undefined : outcome;
    };
    if (content.snapshot) return send(content);
    const stillFailing = isUnclear(this.health.failure) && (await emptyExportFailure());
    if (stillFailing) return stillFailing;
    const outcome = await send(content);
    if (!isUnclear(outcome) || (await emptyExportFailure())) return outcome;
    return { kind: 'rejected', reason: outcome.reason, dropped: outcome.itemsInDoubt };
  }
}
