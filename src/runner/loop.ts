import { TICK_MS } from '../platform/clock.ts';
import { stampAt } from '../platform/files.ts';
import type { Runtime } from './context.ts';
import { JournalWatch } from './journal-watch.ts';
import type { Resident } from './resident.ts';

const POLL_MS = 1000;
/** Reading the clock is cheap, and must be frequent to notice a sleep. A snapshot is neither. */
export const SNAPSHOT_MS = 10_000;
/** However busy the agents are, their rows have the catalog read no more often than this. */
const GLANCE_MS = 2000;

/** Gives a function that tells whether the file at a path has changed since it was last asked. */
function changesOf(path: () => string | false): () => boolean {
  const look = (file = path()) => file && stampAt(file);
  let stamp = look();
  return () => {
    const before = stamp;
    stamp = look();
    return stamp !== before;
  };
}

/**
 * Runs the resident exporter on real timers. Waking the process is the dearest part of being idle, so whatever else
 * must be polled goes into `eachSecond`. `hurry` starts the next cycle now, or as soon as the current one ends.
 */
export function startLoop(resident: Resident, { clock, store }: Runtime, eachSecond: () => void) {
  const wanted = { cycle: false, glance: false };
  let state: 'waiting' | 'busy' | 'stopped' = 'waiting';
  let timer: NodeJS.Timeout | undefined;

  async function cycle(): Promise<void> {
    const started = performance.now();
    clearTimeout(timer);
    await resident.cycle();
    const intervalMs = resident.config.unattended.interval_seconds * 1000;
    timer = setTimeout(hurry, Math.max(intervalMs - (performance.now() - started), intervalMs / 10)).unref();
  }

  /** A glance reads the catalog, where the auto-lock shows. It takes turns with the cycles, since `sp` is serial. */
  async function work(): Promise<void> {
    while (state === 'busy') {
      const { runner } = resident;
      const due = { ...wanted };
      wanted.cycle = wanted.glance = false;
      if (due.cycle) await cycle();
      else if (!due.glance) state = 'waiting';
      else if (await runner.mayHaveLocked().catch(runner.onError)) wanted.cycle = true;
    }
  }

  function want(job: keyof typeof wanted): void {
    wanted[job] = true;
    if (state !== 'waiting') return;
    state = 'busy';
    // Not at once, since the clock may call this from within a snapshot.
    setImmediate(work);
  }
  const hurry = () => want('cycle');

  const watchJournal = () => new JournalWatch(resident.runner, () => resident.tickIfChanged());
  let journal = watchJournal();
  const checkpointChanged = changesOf(() => resident.config.gateway.checkpoint);
  const recordChanged = changesOf(() => store.file.path);
  let [passedMs, glancedMs, grown, recordLooksLeft] = [0, -GLANCE_MS, false, 0];
  const ticker = setInterval(() => {
    passedMs += POLL_MS;
    if (passedMs % SNAPSHOT_MS === 0) resident.tick();
    if (passedMs % TICK_MS === 0) void clock.tick();
    // The gateway writes it at a lock or an unlock, which is the moment to test the vault.
    if (checkpointChanged()) hurry();
    // Once more after a change, since its writer may have held the file at the first try.
    if (recordChanged()) recordLooksLeft = 2;
    if (recordLooksLeft-- > 0) resident.tickIfChanged();
    if (journal.runner !== resident.runner) {
      journal.stop();
      journal = watchJournal();
    }
    if (journal.poll()) grown = true;
    if (grown && passedMs - glancedMs >= GLANCE_MS) {
      [grown, glancedMs] = [false, passedMs];
      want('glance');
    }
    eachSecond();
  }, POLL_MS);
  // The run that found it may go on for minutes.
  store.onIncident = () => setImmediate(() => resident.tickIfChanged());
  clock.onWake = hurry;
  hurry();

  function stop(): void {
    state = 'stopped';
    clearInterval(ticker);
    journal.stop();
    resident.stop();
  }
  return { hurry, stop };
}
