import { hash } from 'node:crypto';
import type { Witness } from '../../model/witness.ts';
import { type Look, lookAt, stampOf } from '../../platform/files.ts';
import type { System } from '../../platform/system.ts';
import { lastLine, withJournal } from './file.ts';
import { findHash, type Head, holdsHead } from './lookup.ts';
import type { Finding } from './pass.ts';
import { Passes } from './passes.ts';
import type { ProgressOptions } from './progress.ts';
import { GENESIS_HASH, parseRow } from './row.ts';

/** A write takes far less. A row that stays unfinished for this long is torn. */
const TORN_AFTER_MS = 10_000;
const SECOND_LOOK_MS = 500;
const MAX_LOOKS = 5;

export interface VerifyOptions extends ProgressOptions {
  /** The highest row that the caller has seen with `head`. It must still be there, though it was never witnessed. */
  reached?: number;
}

function requireRow(finding: Finding, reached: number): Finding {
  const head = finding.witness?.head_sequence ?? 0;
  const short =
    head < reached && (finding.kind === 'intact' || (finding.kind === 'unverifiable' && finding.why === 'empty'));
  return short ? { kind: 'broken', fault: 'truncated', sequence: head + 1, witness: finding.witness } : finding;
}

/** The gateway's audit journal, read-only. It remembers its last pass, so that an untouched file costs one stat. */
export class Journal {
  readonly pathDigest: string;
  readonly #path: string;
  readonly #system: Pick<System, 'nowMs' | 'uptime' | 'wait'>;
  readonly #signal: AbortSignal;
  readonly #passes: Passes;
  #head?: { stamp: string; sequence: number | undefined };

  constructor(path: string, system: Pick<System, 'nowMs' | 'uptime' | 'wait'>, signal: AbortSignal) {
    this.pathDigest = hash('sha256', path);
    this.#path = path;
    this.#system = system;
    this.#signal = signal;
    this.#passes = new Passes(path, system, signal);
  }

  /** What the last pass in this process verified. */
  get lastWitness(): Witness | undefined {
    return this.#passes.lastWitness;
  }

  /** The sequence number of the last complete row, unverified. */
  async head(): Promise<number | undefined> {
    const look = lookAt(this.#path);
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

  /** Whether the row that ends at this offset has this number and hash. It reads that row alone, and verifies nothing. */
  holds(head: Head): Promise<boolean> {
    return withJournal(this.#path, this.#signal, (file) => holdsHead(file, head)).catch(() => false);
  }

  /** A row's hash as the file states it, unverified. Row 0 stands for the empty journal, as in the gateway's checkpoint. */
  async hashOfRow(sequence: number): Promise<string | undefined> {
    if (sequence === 0) return GENESIS_HASH;
    return withJournal(this.#path, this.#signal, (file) => findHash(file, sequence)).catch(() => undefined);
  }

  /** Makes the next `verify` read the whole file, even if a pass is under way. `lastWitness` stays. */
  forget(): void {
    this.#passes.forget();
  }

  /** A bad finding gets a second look, because a backup being copied back or a row being written looks the same. */
  async verify(known: Witness | undefined, { reached = 0, ...progress }: VerifyOptions = {}): Promise<Finding> {
    let witness = known;
    for (let looks = 1; ; looks++) {
      const look = lookAt(this.#path);
      const recalled = await this.#passes.recall(look, witness);
      if (recalled && looks === 1) return this.#judgeTail(requireRow(recalled, reached), look);

      const finding = requireRow(recalled ?? (await this.#passes.run(look, witness, progress)), reached);
      const writing = finding.kind === 'unverifiable' && finding.why === 'write_in_progress';
      if (finding.kind !== 'broken' && !writing) return finding;
      if (looks === MAX_LOOKS) return this.#judgeTail(finding, look);
      await this.#system.wait(SECOND_LOOK_MS);
      if (!writing && stampOf(lookAt(this.#path)) === stampOf(look)) return finding;
      witness = finding.witness;
    }
  }

  #judgeTail(finding: Finding, look: Look): Finding {
    if (finding.kind !== 'unverifiable' || finding.why !== 'write_in_progress' || typeof look === 'string')
      return finding;
    if (this.#system.nowMs() - Math.min(look.mtimeMs, look.ctimeMs) < TORN_AFTER_MS) return finding;
    // It may have been finished since we looked.
    if (stampOf(lookAt(this.#path)) !== stampOf(look)) return finding;
    const { witness } = finding;
    return { kind: 'broken', fault: 'torn_row', sequence: (witness?.head_sequence ?? 0) + 1, witness };
  }
}
