import { isPastGrace } from '../assess/alerts.ts';
import { staleAfterSeconds } from '../assess/conditions.ts';
import type { CheckName } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import type { RecordState } from '../model/record.ts';
import type { HostClock, HostTime } from '../platform/clock.ts';

const THOROUGH_EVERY_SECONDS = 300;
/** Someone who sets an interval this short wants promptness more than a quiet CPU. */
const EAGER_BELOW_SECONDS = 10;

type Moment = Pick<HostTime, 'awakeSeconds' | 'sleeps'>;

/** How lately this process has looked. What it saw before a sleep, or before its loop stuck, says nothing about now. */
export class Freshness {
  readonly #clock: HostClock;
  readonly #confirmed = new Map<CheckName, Moment>();
  #thorough?: Moment;

  constructor(clock: HostClock) {
    this.#clock = clock;
  }

  confirm(checks: Iterable<CheckName>, sleeps: number): void {
    const { awakeSeconds } = this.#clock.read();
    for (const check of checks) this.#confirmed.set(check, { awakeSeconds, sleeps });
  }

  wasMeasured(check: CheckName): boolean {
    return this.#confirmed.has(check);
  }

  isFresh(check: CheckName, config: Config): boolean {
    return this.#secondsSince(this.#confirmed.get(check)) <= staleAfterSeconds(config);
  }

  /** Whether this cycle may do without helper processes. If not, it counts as a thorough one. */
  maySkipProcessLookup(config: Config, record: RecordState): boolean {
    // While a grace period runs, it matters to the second whether the wake is a dark one.
    const inGrace = record.time.alerts.some(
      (count) => count.status === 'counting' && count.labels.check && !isPastGrace(count, config),
    );
    const time = this.#clock.read();
    const eager = config.unattended.interval_seconds < EAGER_BELOW_SECONDS;
    const maySkip = !time.dark && !inGrace && !eager && this.#secondsSince(this.#thorough) < THOROUGH_EVERY_SECONDS;
    if (!maySkip) this.#thorough = time;
    return maySkip;
  }

  #secondsSince(moment: Moment | undefined): number {
    const { awakeSeconds, sleeps } = this.#clock.read();
    return moment?.sleeps === sleeps ? awakeSeconds - moment.awakeSeconds : Number.POSITIVE_INFINITY;
  }
}
