import type { Call } from '../checks/calls.ts';
import { actionsOf } from '../checks/registry.ts';
import { saysLocked } from '../checks/vault/causes.ts';
import type { Canary, Config } from '../config/load.ts';
import type { Checkpoint } from '../gateway/journal/checkpoint.ts';
import type { Catalog } from '../gateway/types.ts';
import type { Result } from '../model/result.ts';
import { CHANNELS, isUnlocked } from '../model/states.ts';
import { DAY_MS } from '../model/time.ts';
import type { HostTime } from '../platform/clock.ts';

/** How many hints may prove empty in a row, before they are followed only once in two heartbeats. */
const HINT_ALLOWANCE = 12;
/** Of those, so many are kept for what busy agents cannot imitate: the end of every upstream server, or a still journal. */
const HINTS_RESERVED = 2;
const LONGEST_RETRY_SECONDS = 240;
/** What a heartbeat's time may cost in rows: 190 a day at the default, which leaves some room under the limit of 200. */
const ROWS_PER_HEARTBEAT = 190 / 96;
const MOST_SPARE_ROWS = 60;
/** A lock that has refused an action is not tested again while the budget is overdrawn by more than this. */
const OVERDRAFT_ROWS = 6;

/** What can be seen without writing an audit row. */
export interface ProbeInputs {
  time: HostTime;
  catalog: Catalog;
  checkpoint?: Pick<Checkpoint, 'counter' | 'generation'>;
  journalHead: number | undefined;
  /** All the rows that this process has added. */
  rows: number;
  /** As stored. `check` and `accept` may have changed it. */
  vault: Result | undefined;
  bypassOpen: boolean;
}

/** The results of the vault's check and of the look for its rows, and the calls that it made. */
interface Probed {
  vault?: Result;
  rows?: Result;
  calls: Call[];
}

export interface Plan {
  trigger: 'change' | 'hint' | 'timer';
  /** Whose real actions to send if the vault turns out to be locked. */
  canaries: Canary[];
}

/** The vault guards channels and not targets, so a lock is tested with one canary of each. `turn` picks which. */
export function oneOfEachChannel(canaries: Canary[], turn: number): Canary[] {
  return CHANNELS.flatMap((channel) => {
    const own = canaries.filter((canary) => canary.channel === channel);
    return own[turn % own.length] ?? [];
  });
}

/** A new checkpoint with no change of configuration means an unlock or a lock. Only the lock by timeout writes none. */
function lockedOrUnlocked({ checkpoint: before }: ProbeInputs, { checkpoint: now }: ProbeInputs): boolean {
  return before?.counter !== now?.counter && (!before || before.generation === now?.generation);
}

/** Decides when the vault is worth a probe, since each one costs the user a row in the journal and the Activity feed. */
export class ProbeBudget {
  readonly #config: Config['unattended'];
  /** What is set aside each second for the scheduled run. More than one a day is the user's own choice. */
  readonly #setAside: number;
  #last?: ProbeInputs;
  #inconclusive = 0;
  #bypassOpen = false;
  #hints = { left: HINT_ALLOWANCE, countedAt: 0 };
  /** Whether the catalog has had upstream tools since the last probe. */
  #hadUpstreamTools = false;
  /** The journal's head when the last cycle ended. */
  #head?: number;
  #spare?: { rows: number; countedMs: number; spent: number };
  #actions = { sentAt: 0, turn: 0 };

  constructor(config: Config) {
    const every = config.credentialed.every_seconds;
    this.#config = config.unattended;
    this.#setAside = every ? (2 * actionsOf(config).length) / Math.max(every, DAY_MS / 1000) : 0;
  }

  /** The rows of a scheduled run come out of what was set aside for it. */
  ranAsScheduled(rows: number): void {
    if (this.#spare) this.#spare.spent += rows;
  }

  /** The next cycle that reaches the gateway will probe. */
  forget(): void {
    this.#last = undefined;
  }

  isDue(inputs: ProbeInputs): boolean {
    return this.#trigger(inputs) !== undefined;
  }

  plan(inputs: ProbeInputs, all: Canary[]): Plan | undefined {
    // The lock has not been tested while the incident was open.
    if (this.#bypassOpen && !inputs.bypassOpen) this.forget();
    this.#bypassOpen = inputs.bypassOpen;
    this.#hadUpstreamTools ||= inputs.catalog.hasUpstreamTools;
    const trigger = this.#trigger(inputs);
    this.#head = inputs.journalHead;
    if (!trigger) return undefined;
    const { sentAt, turn } = this.#actions;
    if (
      !this.#last ||
      !saysLocked(this.#last.vault) ||
      !saysLocked(inputs.vault) ||
      lockedOrUnlocked(this.#last, inputs)
    )
      return { trigger, canaries: oneOfEachChannel(all, turn) };
    // While a lock lasts, it is tested again at every second heartbeat or, if it is unproved, at a hint.
    const due = inputs.time.awakeSeconds - sentAt >= 2 * this.#config.heartbeat_seconds;
    if (inputs.vault?.outcome !== 'locked')
      return { trigger, canaries: due || trigger !== 'timer' ? oneOfEachChannel(all, turn) : [] };
    const affordable = this.#spareRows(inputs) >= -OVERDRAFT_ROWS;
    return { trigger, canaries: all.filter((_, index) => due && affordable && index === turn % all.length) };
  }

  /** Takes the inputs as they were before a probe, and what it found. */
  probed(plan: Plan, before: ProbeInputs, { vault, rows, calls }: Probed): void {
    // Only our own rows are explained. One more may be a lock that came just after the probe.
    const ours = calls.reduce((sum, { event }) => sum + (event?.first_sequence ? event.rows_expected : 0), 0);
    const journalHead = before.journalHead === undefined ? undefined : before.journalHead + ours;
    const inputs = { ...before, vault, journalHead };
    const answered = vault?.outcome !== 'unavailable' || vault.cause === 'contradicted';
    const conclusive = answered && !['missing', 'delayed'].includes(rows?.outcome ?? '');
    // A hint that led to a real change was a person's doing, and costs nothing.
    if (plan.trigger === 'hint' && isUnlocked(vault?.outcome) === isUnlocked(this.#last?.vault?.outcome))
      this.#hints.left--;
    if (plan.canaries.length > 0 && !isUnlocked(vault?.outcome))
      this.#actions = { sentAt: inputs.time.awakeSeconds, turn: this.#actions.turn + 1 };
    this.#inconclusive = conclusive ? 0 : this.#inconclusive + 1;
    this.#hadUpstreamTools = inputs.catalog.hasUpstreamTools;
    this.#head = journalHead;
    this.#last = inputs;
  }

  /** The part of the daily budget that nothing has needed so far. */
  #spareRows({ time: { nowMs }, rows: spent }: ProbeInputs): number {
    const before = this.#spare ?? { rows: 0, countedMs: nowMs, spent };
    const perSecond = ROWS_PER_HEARTBEAT / this.#config.heartbeat_seconds - this.#setAside;
    const earned = (perSecond * Math.max(0, nowMs - before.countedMs)) / 1000;
    const rows = Math.max(-MOST_SPARE_ROWS, Math.min(MOST_SPARE_ROWS, before.rows + earned - (spent - before.spent)));
    this.#spare = { rows, countedMs: nowMs, spent };
    return rows;
  }

  #trigger(inputs: ProbeInputs): Plan['trigger'] | undefined {
    const { time, catalog, journalHead } = inputs;
    const vault = inputs.vault?.outcome;
    const spare = this.#spareRows(inputs);
    const last = this.#last;
    if (!last || vault !== last.vault?.outcome || time.wakes !== last.time.wakes) return 'change';
    if (catalog.namesHosts !== last.catalog.namesHosts || !catalog.tools !== !last.catalog.tools) return 'change';
    if (lockedOrUnlocked(last, inputs) && time.fullyAwake) return 'change';
    // Sleep always locks, whatever the catalog shows.
    if (time.sleeps !== last.time.sleeps && isUnlocked(vault)) return 'change';

    const { heartbeat_seconds: heartbeat, interval_seconds: interval } = this.#config;
    const retry = Math.min(interval * (2 ** (this.#inconclusive - 1) - 1), LONGEST_RETRY_SECONDS);
    // Only a probe shows a quarantine in a locked vault, or that an app which lists no tools has hung.
    const usual = (saysLocked(inputs.vault) || !catalog.tools) && spare >= 1 ? heartbeat / 3 : heartbeat;
    const wait = this.#inconclusive > 0 ? Math.min(retry, heartbeat) : usual;
    if (time.fullyAwake && time.awakeSeconds - last.time.awakeSeconds >= wait) return 'timer';

    const earned = (time.awakeSeconds - this.#hints.countedAt) / (2 * heartbeat);
    this.#hints = { left: Math.min(HINT_ALLOWANCE, this.#hints.left + earned), countedAt: time.awakeSeconds };
    // Hosts or upstream tools in the catalog contradict a locked vault. A catalog with neither looks the same locked
    // and unlocked, but a lock or unlock also adds a row.
    const open = catalog.namesHosts || catalog.hasUpstreamTools;
    const unproved = inputs.vault?.cause === 'unproved';
    const suspect = unproved || (open ? saysLocked(inputs.vault) : journalHead !== last.journalHead);
    const telling = unproved ? journalHead === this.#head : !open && this.#hadUpstreamTools;
    const reserved = telling ? 0 : HINTS_RESERVED;
    const affordable = this.#hints.left >= reserved + 1;
    return (suspect || catalog.digest !== last.catalog.digest) && affordable ? 'hint' : undefined;
  }
}
