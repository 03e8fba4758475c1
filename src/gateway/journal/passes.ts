import type { Stats } from 'node:fs';
import type { Witness } from '../../model/witness.ts';
import { type Look, stampOf } from '../../platform/files.ts';
import type { System } from '../../platform/system.ts';
import { withJournal } from './file.ts';
import { type Finding, type Pass, runPass } from './pass.ts';
import { type ProgressOptions, progressReporter } from './progress.ts';

/** Up to this size, reading all of the file after any change costs too little to be worth avoiding. */
const SMALL_BYTES = 2 * 1024 * 1024;
/** A growing journal is read in full as often as this rate allows, which is about 0.1% of a core. */
const REREAD_BYTES_PER_SECOND = 1024 * 1024;
/** However large or still the file is, it is read again after this long. */
const REREAD_SECONDS = 600;
/** A change within one tick of the file system's clock would leave the same timestamps. */
const TIMESTAMP_GRAIN_MS = 2000;

interface Memory extends Pass {
  stats: Stats;
  /** Whether an equal stamp proves equal content. */
  settled: boolean;
  /** The uptime when everything that the finding rests on was last read. */
  readAt: number;
  /** Whether new rows were verified since then, without reading the old ones. */
  grown: boolean;
  /** How often `forget` had been called when the pass began. */
  era: number;
}

/** Makes passes over the journal. It remembers the last, so that the next reads no more than it must. */
export class Passes {
  readonly #path: string;
  readonly #system: Pick<System, 'nowMs' | 'uptime'>;
  readonly #signal: AbortSignal;
  #memory?: Memory;
  #era = 0;

  constructor(path: string, system: Pick<System, 'nowMs' | 'uptime'>, signal: AbortSignal) {
    this.#path = path;
    this.#system = system;
    this.#signal = signal;
  }

  get lastWitness(): Witness | undefined {
    return this.#memory?.finding.witness;
  }

  forget(): void {
    this.#era++;
  }

  /** The last finding, if it still stands: the file is untouched, or its damage is still in place. */
  async recall(look: Look, witness: Witness | undefined): Promise<Finding | undefined> {
    const memory = this.#memoryOf(witness);
    if (!memory || typeof look === 'string') return undefined;
    const untouched = memory.settled && stampOf(memory.stats) === stampOf(look);
    if (untouched && !this.#rereadDue(memory, memory.grown)) return memory.finding;
    if (!memory.stillBroken || look.size <= SMALL_BYTES) return undefined;
    const seen = { stats: look, settled: this.#settled(look), readAt: this.#system.uptime() };
    if (!(await withJournal(this.#path, this.#signal, memory.stillBroken).catch(() => false))) return undefined;
    return Object.assign(memory, seen).finding;
  }

  async run(look: Look, witness: Witness | undefined, progress: ProgressOptions): Promise<Finding> {
    const [memory, era] = [this.#memoryOf(witness), this.#era];
    this.#memory = undefined;
    if (look === 'unreadable') return { kind: 'unverifiable', why: 'unreadable', witness };
    if (look === 'gone' || !look.isFile()) {
      if (witness) return { kind: 'broken', fault: 'disappeared', sequence: 1, witness };
      return { kind: 'unverifiable', why: look === 'gone' ? 'never_seen' : 'unreadable' };
    }
    const grown =
      memory?.digest !== undefined &&
      look.size > SMALL_BYTES &&
      look.ino === memory.stats.ino &&
      (look.size > memory.stats.size || stampOf(look) === stampOf(memory.stats)) &&
      !this.#rereadDue(memory, true);
    const seen = { stats: look, settled: this.#settled(look), readAt: grown ? memory.readAt : this.#system.uptime() };
    const report = progressReporter(progress, () => this.#system.uptime());
    try {
      const pass = await withJournal(this.#path, this.#signal, (file) =>
        runPass(file, witness, grown ? memory.digest : undefined, report),
      );
      // The first bad row may be among those that were not read.
      if (grown && pass.finding.kind === 'broken') return await this.run(look, witness, progress);
      this.#memory = { ...pass, ...seen, grown, era };
      return pass.finding;
    } catch {
      this.#signal.throwIfAborted();
      return { kind: 'unverifiable', why: 'unreadable', witness };
    }
  }

  #memoryOf(witness: Witness | undefined): Memory | undefined {
    const memory = this.#memory;
    return memory?.era === this.#era && memory.finding.witness?.digest === witness?.digest ? memory : undefined;
  }

  /** An edit can hide behind growth, so a journal that has grown is due sooner. */
  #rereadDue({ stats, readAt }: Memory, grown: boolean): boolean {
    const seconds = grown ? Math.min(stats.size / REREAD_BYTES_PER_SECOND, REREAD_SECONDS) : REREAD_SECONDS;
    return this.#system.uptime() - readAt >= seconds;
  }

  #settled({ ctimeMs }: Stats): boolean {
    return this.#system.nowMs() - ctimeMs > TIMESTAMP_GRAIN_MS;
  }
}
