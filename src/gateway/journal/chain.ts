import { createHash, type Hash } from 'node:crypto';
import type { Mark, Witness } from '../../model/witness.ts';
import { GENESIS_HASH } from './row.ts';
import type { Signer } from './signer.ts';

/**
 * Keeps a mark for each of the last 64 rows, and 32 more for each doubling of age: about 550 for two million rows.
 * So a rollback is located exactly when it is recent, and otherwise to within a thirty-second of its depth.
 */
export function thinMarks(marks: Mark[]): Mark[] {
  const head = marks.at(-1)?.[0] ?? 0;
  return marks.filter(([sequence]) => {
    const spacing = 2 ** Math.max(0, Math.floor(Math.log2((head - sequence) / 32)));
    return sequence === 1 || sequence % spacing === 0;
  });
}

/** How far a walk has come. Everything before `length` is verified. */
export interface Chain {
  length: number;
  sequence: number;
  hash: string;
  crc: number;
  digest: Hash;
  signers: Signer[];
  marks: Mark[];
}

export function emptyChain(): Chain {
  return { length: 0, sequence: 0, hash: GENESIS_HASH, crc: 0, digest: createHash('sha256'), signers: [], marks: [] };
}

export function toWitness(chain: Chain): Witness | undefined {
  if (chain.sequence === 0) return undefined;
  return {
    length: chain.length,
    digest: chain.digest.copy().digest('hex'),
    head_sequence: chain.sequence,
    head_hash: chain.hash,
    signers: chain.signers.map(({ point }) => point),
    marks: thinMarks(chain.marks),
  };
}
