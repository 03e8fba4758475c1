import { TICK_MS } from '../platform/clock.ts';
import { lookAt, stampOf } from '../platform/files.ts';
import type { Runtime } from './context.ts';
import { JournalWatch } from './journal-watch.ts';
import type { Resident } from './resident.ts';

/** Between cycles, watches the journal, the gateway's checkpoint and our own record. */
class Watch {
  readonly #resident: Resident;
  readonly #hurry: () => void;
  #journal: JournalWatch;
  #checkpoint: string;
  #record = { stamp: '', changed: false };

  constructor(resident: Resident, hurry: () => void) {
    this.#resident = resident;
    this.#hurry = hurry;
    this.#journal = this.#watchJournal();
    this.#checkpoint = this.#checkpointStamp();
  }

  /** While nothing changes, this costs three calls of stat. Tells whether the journal has grown. */
  poll(): boolean {
    if (this.#journal.runner !== this.#resident.runner) {
      this.#journal.stop();
      this.#journal = this.#watchJournal();
    }
    const grown = this.#journal.poll();

    // The gateway writes it at a lock or an unlock, which is the moment to test the vault.
    const checkpoint = this.#checkpointStamp();
    if (checkpoint !== this.#checkpoint) this.#hurry();
    this.#checkpoint = checkpoint;

    // Once more after a change, since its writer may have held the file at the first try.
    const stamp = stampOf(lookAt(this.#resident.runner.context.store.file.path));
    const changed = stamp !== this.#record.stamp;
    if (changed || this.#record.changed) this.#resident.tickIfChanged();
    this.#record = { stamp, changed };
    return grown;
  }

  stop(): void {
    this.#journal.stop();
  }

  #watchJournal(): JournalWatch {
    return new JournalWatch(this.#resident.runner, () => this.#resident.tickIfChanged());
  }

  #checkpointStamp(): string {
    const { checkpoint } = this.#resident.config.gateway;
    return checkpoint ? stampOf(lookAt(checkpoint)) : '';
  }
}

const POLL_MS = 1000;
/** Reading the clock is cheap, and must be frequent to notice a sleep. A snapshot is neither. */
export const SNAPSHOT_MS = 10_000;
/** However busy the agents are, their rows have the catalog read no more often than this. */
const GLANCE_MS = 2000;

interface Loop {
  /** Starts the next cycle now, or as soon as the current one ends. */
  hurry(): void;
  stop(): void;
}

/**
 * Runs the resident exporter on real timers. Cycles never overlap. Waking the process is the dearest part of being idle,
 * so whatever else must be polled goes into `eachSecond`.
 */
export function startLoop(resident: Resident, { clock, store }: Runtime, eachSecond: () => void): Loop {
  let phase: 'waiting' | 'running' | 'running_again' | 'stopped' = 'waiting';
  let timer: NodeJS.Timeout | undefined;

  function afterCycle(tookMs: number): void {
    if (phase === 'stopped') return;
    const intervalMs = resident.config.unattended.interval_seconds * 1000;
    const restMs = phase === 'running_again' ? 0 : Math.max(intervalMs - tookMs, intervalMs / 10);
    phase = 'waiting';
    timer = setTimeout(hurry, restMs);
  }

  function hurry(): void {
    if (phase === 'running') phase = 'running_again';
    if (phase !== 'waiting') return;
    phase = 'running';
    clearTimeout(timer);
    const started = performance.now();
    // Not at once, since the clock may call this from within a snapshot.
    setImmediate(() => resident.cycle().then(() => afterCycle(performance.now() - started)));
  }

  /** The auto-lock shows only by a row and in the catalog. This takes a cycle's turn, since `sp` serves one call at a time. */
  async function glance(): Promise<void> {
    phase = 'running';
    const { runner } = resident;
    if (await runner.mayHaveLocked().catch(runner.onError)) hurry();
    afterGlance();
  }

  function afterGlance(): void {
    if (phase === 'stopped') return;
    const again = phase === 'running_again';
    phase = 'waiting';
    if (again) hurry();
  }

  const watch = new Watch(resident, hurry);
  let [passedMs, grown, glancedMs] = [0, false, -GLANCE_MS];
  const ticker = setInterval(() => {
    passedMs += POLL_MS;
    if (passedMs % SNAPSHOT_MS === 0) resident.tick();
    if (passedMs % TICK_MS === 0) void clock.tick();
    if (watch.poll()) grown = true;
    if (grown && phase === 'waiting' && passedMs - glancedMs >= GLANCE_MS) {
      [grown, glancedMs] = [false, passedMs];
      void glance();
    }
    eachSecond();
  }, POLL_MS);
  // The run that found it may go on for minutes.
  store.onIncident = () => setImmediate(() => resident.tickIfChanged());
  clock.onWake = hurry;
  hurry();
  return {
    hurry,
    stop() {
      phase = 'stopped';
      clearTimeout(timer);
      clearInterval(ticker);
      watch.stop();
      resident.stop();
    },
  };
}
