import { type Stats, statSync } from 'node:fs';
import type { System } from '../host/system.ts';
import { errorCode } from '../model/errors.ts';
import type { Witness } from '../model/witness.ts';
import { lastLine, withJournal } from './file.ts';
import { type Finding, type Pass, type Progress, runPass } from './pass.ts';
import { parseRow } from './row.ts';

/** Up to this size, any change to the file makes us read all of it. Above it, growth alone does not. */
const ALWAYS_REREAD_BYTES = 64 * 1024 * 1024;
/** However still the file looks, it is read in full this often. */
const REREAD_SECONDS = 600;
/** A change within one tick of the file system's clock would leave the same timestamps. */
const TIMESTAMP_GRAIN_MS = 2000;
/** A write takes far less. A row that stays unfinished for this long is torn. */
const TORN_AFTER_MS = 10_000;
const SECOND_LOOK_MS = 500;
const MAX_LOOKS = 5;

type Look = Stats | 'gone' | 'unreadable';

/** Anyone can set mtime back, but only the kernel sets ctime. */
function stampOf(look: Look): string {
  return typeof look === 'string' ? look : [look.dev, look.ino, look.size, look.mtimeMs, look.ctimeMs].join();
}

interface Memory extends Pass {
  stats: Stats;
  /** Whether an equal stamp proves equal content. */
  settled: boolean;
  readInFullAt: number;
}

/** The gateway's audit journal, read-only. It remembers its last pass, so that an untouched file costs one stat. */
export class Journal {
  readonly #path: string;
  readonly #system: Pick<System, 'nowMs' | 'uptime' | 'wait'>;
  readonly #signal: AbortSignal;
  #memory?: Memory;
  #head?: { stamp: string; sequence: number | undefined };

  constructor(path: string, system: Pick<System, 'nowMs' | 'uptime' | 'wait'>, signal: AbortSignal) {
    this.#path = path;
    this.#system = system;
    this.#signal = signal;
  }

  /** The sequence number of the last complete row, unverified. */
  async head(): Promise<number | undefined> {
    const look = this.#look();
    if (typeof look === 'string' || !look.isFile()) return undefined;
    const stamp = stampOf(look);
    if (this.#head?.stamp !== stamp || this.#head.sequence === undefined) {
      const sequence = await withJournal(this.#path, this.#signal, async (file) =>
        file.size === 0 ? 0 : parseRow(await lastLine(file, file.size))?.seq,
      ).catch(() => undefined);
      this.#head = { stamp, sequence };
    }
    return this.#head.sequence;
  }

  /** A bad finding gets a second look, because a backup being copied back or a row being written looks the same. */
  async verify(known: Witness | undefined, onProgress?: Progress): Promise<Finding> {
    let witness = known;
    for (let looks = 1; ; looks++) {
      const look = this.#look();
      const memory = this.#memoryOf(witness);
      if (memory?.settled && stampOf(memory.stats) === stampOf(look)) return this.#judgeTail(memory.finding, look);

      const finding = await this.#pass(look, witness, onProgress);
      const writing = finding.kind === 'unverifiable' && finding.why === 'write_in_progress';
      if (finding.kind !== 'broken' && !writing) return finding;
      if (looks === MAX_LOOKS) return this.#judgeTail(finding, look);
      await this.#system.wait(SECOND_LOOK_MS);
      if (!writing && stampOf(this.#look()) === stampOf(look)) return finding;
      witness = finding.witness;
    }
  }

  #look(): Look {
    try {
      return statSync(this.#path);
    } catch (error) {
      return ['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errorCode(error)) ? 'gone' : 'unreadable';
    }
  }

  #memoryOf(witness: Witness | undefined): Memory | undefined {
    const memory = this.#memory;
    if (!memory || memory.finding.witness?.digest !== witness?.digest) return undefined;
    return this.#system.uptime() - memory.readInFullAt < REREAD_SECONDS ? memory : undefined;
  }

  async #pass(look: Look, witness: Witness | undefined, onProgress?: Progress): Promise<Finding> {
    const memory = this.#memoryOf(witness);
    this.#memory = undefined;
    if (look === 'unreadable') return { kind: 'unverifiable', why: 'unreadable', witness };
    if (look === 'gone' || !look.isFile()) {
      if (witness) return { kind: 'broken', fault: 'disappeared', sequence: 1, witness };
      return { kind: 'unverifiable', why: look === 'gone' ? 'never_seen' : 'unreadable' };
    }
    const onlyGrew =
      memory?.digest !== undefined &&
      look.size > ALWAYS_REREAD_BYTES &&
      look.ino === memory.stats.ino &&
      (look.size > memory.stats.size || stampOf(look) === stampOf(memory.stats));
    const readInFullAt = onlyGrew ? memory.readInFullAt : this.#system.uptime();
    const settled = this.#system.nowMs() - look.ctimeMs > TIMESTAMP_GRAIN_MS;
    try {
      const pass = await withJournal(this.#path, this.#signal, (file) =>
        runPass(file, witness, onlyGrew ? memory.digest : undefined, onProgress),
      );
      this.#memory = { ...pass, stats: look, settled, readInFullAt };
      return pass.finding;
    } catch {
      this.#signal.throwIfAborted();
      return { kind: 'unverifiable', why: 'unreadable', witness };
    }
  }

  #judgeTail(finding: Finding, look: Look): Finding {
    if (finding.kind !== 'unverifiable' || finding.why !== 'write_in_progress' || typeof look === 'string')
      return finding;
    if (this.#system.nowMs() - Math.min(look.mtimeMs, look.ctimeMs) < TORN_AFTER_MS) return finding;
    // It may have been finished since we looked.
    if (stampOf(this.#look()) !== stampOf(look)) return finding;
    const { witness } = finding;
    return { kind: 'broken', fault: 'torn_row', sequence: (witness?.head_sequence ?? 0) + 1, witness };
  }
}
