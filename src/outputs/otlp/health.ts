import { isLoopback } from '../../config/address.ts';
import type { Failure, Outcome } from './content.ts';

/** Awake seconds. A laptop on a long flight, or off its VPN for an afternoon, has no fault. */
const OFFLINE_GRACE = 4 * 3600;
/** For a collector that answers that it is busy, or that runs on this machine. */
const RESTART_GRACE = 600;
/** A rejected batch is not tried again, and the next may be days away. */
const REJECTION_SHOWN = 3600;
const BACKOFF_MS = { first: 1000, most: 60_000 };

/** Whether a signal counts as failing, and when to try it again. Times are passed in, in awake seconds and by a timer. */
export class Health {
  failure?: Failure;
  hasTried = false;
  readonly #local: boolean;
  /** When the present kind of failure began, and when exports stopped getting through. */
  #since = { kind: 0, outage: 0 };
  /** Only an export that gets through shows a fault to be over. Going offline does not. */
  #stillFailing = false;
  #backoffMs = 0;
  #nextTryMs = 0;

  constructor(url: string) {
    this.#local = isLoopback(URL.parse(url)?.hostname ?? '');
  }

  /** Whether the last export has to be made again. */
  get isHeldUp(): boolean {
    return this.failure !== undefined && this.failure.kind !== 'rejected';
  }

  note(outcome: Outcome, awakeSeconds: number, timerMs: number): void {
    this.hasTried = true;
    const wasFailing = this.isHeldUp && this.isFailing(awakeSeconds);
    if (outcome.kind === 'rejected' || outcome.kind !== this.failure?.kind) this.#since.kind = awakeSeconds;
    if (!this.isHeldUp) this.#since.outage = awakeSeconds;
    this.failure = outcome.kind === 'accepted' ? undefined : outcome;
    this.#stillFailing = wasFailing && this.isHeldUp;
    this.#backoffMs = this.isHeldUp ? Math.min(this.#backoffMs * 2 || BACKOFF_MS.first, BACKOFF_MS.most) : 0;
    // The jitter keeps a fleet from coming back all at once.
    const waitMs = this.#backoffMs * (1 + Math.random() / 4);
    this.#nextTryMs = timerMs + Math.max(waitMs, outcome.kind === 'busy' ? outcome.retryAfterMs : 0);
  }

  /** The network may be back, which is worth a try at once, unless the collector has asked for a pause. */
  hurry(): void {
    if (this.failure?.kind !== 'busy') this.#nextTryMs = this.#backoffMs = 0;
  }

  mayTry(timerMs: number): boolean {
    return timerMs >= this.#nextTryMs;
  }

  isFailing(awakeSeconds: number): boolean {
    const seconds = awakeSeconds - this.#since.kind;
    const kind = this.failure?.kind;
    if (kind === undefined) return false;
    if (kind === 'refused' || this.#stillFailing) return true;
    if (kind === 'rejected') return seconds < REJECTION_SHOWN;
    if (kind === 'busy' && seconds >= RESTART_GRACE) return true;
    return awakeSeconds - this.#since.outage >= (this.#local ? RESTART_GRACE : OFFLINE_GRACE);
  }
}
