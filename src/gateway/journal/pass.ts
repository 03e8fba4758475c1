import { createHash, type Hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { Mark, Witness } from '../../model/record.ts';
import { type Chain, emptyChain, toWitness, walk } from './chain.ts';
import { eachChunk, type JournalFile, lastLine, MAX_ROW_BYTES } from './file.ts';
import { GENESIS_HASH, parseRow, type RowFault, toSigner } from './row.ts';

export interface Damage {
  fault: RowFault | 'torn_row' | 'truncated' | 'rewritten' | 'replaced' | 'disappeared';
  sequence: number;
}

/** The CRC-32 of the bytes up to `to`, given the mark from which they are read. */
export async function crcFrom(file: JournalFile, [, from, crcSoFar]: Mark, to: number): Promise<number> {
  let crc = crcSoFar;
  await eachChunk(file, from, to, (chunk) => (crc = crc32(chunk, crc)));
  return crc;
}

/** The last mark that still holds, and the first that does not. */
async function bracket(file: JournalFile, marks: Mark[]): Promise<[good: Mark, bad?: Mark]> {
  let good: Mark = [0, 0, 0];
  for (const mark of marks) {
    if ((await crcFrom(file, good, mark[1])) !== mark[2]) return [good, mark];
    good = mark;
  }
  return [good];
}

async function brokenBetween(file: JournalFile, from: Mark, end: number, integrity: Integrity): Promise<Pass> {
  const to = Math.min(end, file.size);
  return { integrity, damaged: { from, to, crc: await crcFrom(file, from, to) } };
}

/** Says where and how a journal differs from its witness, once the digest has shown that it does. */
export async function diagnose(file: JournalFile, witness: Witness, good: Mark, bad?: Mark): Promise<Damage> {
  // A change crafted to keep every CRC can be anywhere.
  const [sequence, length] = bad ? good : [0, 0];
  const lastSequence = bad?.[0] ?? witness.head_sequence;
  const hash = parseRow(await lastLine(file, length))?.this_hash ?? GENESIS_HASH;
  const chain = { ...emptyChain(), sequence, length, hash, signers: witness.signers.map(toSigner) };

  const fault = await walk(file, chain, { lastSequence });
  const next = chain.sequence + 1;
  if (fault === 'foreign_signature' && next === 1) return { fault: 'replaced', sequence: next };
  if (fault && fault !== 'unterminated') return { fault, sequence: next };
  if (chain.sequence < lastSequence) return { fault: 'truncated', sequence: next };
  return { fault: sequence === 0 ? 'replaced' : 'rewritten', sequence: sequence + 1 };
}

/** `witness` is the verified part, which can grow even when a later row is bad. */
export type Integrity =
  | { kind: 'intact'; witness: Witness }
  | ({ kind: 'broken'; witness?: Witness } & Damage)
  | { kind: 'unverifiable'; witness?: Witness; why: 'never_seen' | 'empty' | 'unreadable' | 'write_in_progress' };

export interface Pass {
  integrity: Integrity;
  /** The digest state at the end of the verified part, from which a later pass can go on. */
  digest?: Hash;
  /** The bytes that show a journal to be broken. While they stay as they are, it stays broken. */
  damaged?: { from: Mark; to: number; crc: number };
}

export type Progress = (doneBytes: number, totalBytes: number) => void;

async function digestPrefix(file: JournalFile, length: number): Promise<Hash> {
  const digest = createHash('sha256');
  await eachChunk(file, 0, length, (chunk) => digest.update(chunk));
  return digest;
}

function resume(witness: Witness, digest: Hash): Chain {
  return {
    length: witness.length,
    sequence: witness.head_sequence,
    hash: witness.head_hash,
    crc: witness.marks.at(-1)?.[2] ?? 0,
    digest,
    signers: witness.signers.map(toSigner),
    marks: [...witness.marks],
  };
}

/** One pass: the witnessed part by digest, unless `trusted` stands in for reading it, and then each new row in full. */
export async function runPass(
  file: JournalFile,
  known?: Witness,
  trusted?: Hash,
  onAdvance?: (chain: Chain, totalBytes: number) => void,
): Promise<Pass> {
  let chain = emptyChain();
  if (known) {
    const digest = trusted && file.size >= known.length ? trusted.copy() : await digestPrefix(file, known.length);
    if (digest.copy().digest('hex') !== known.digest) {
      const [good, bad] = await bracket(file, known.marks);
      const integrity: Integrity = { kind: 'broken', witness: known, ...(await diagnose(file, known, good, bad)) };
      return bad ? brokenBetween(file, good, bad[1], integrity) : { integrity };
    }
    chain = resume(known, digest);
  }
  const fault = await walk(file, chain, { onAdvance });
  const witness = toWitness(chain);
  const { digest } = chain;
  if (fault === 'unterminated')
    return { digest, integrity: { kind: 'unverifiable', why: 'write_in_progress', witness } };
  if (fault) {
    const integrity: Integrity = { kind: 'broken', fault, sequence: chain.sequence + 1, witness };
    return brokenBetween(file, [chain.sequence, chain.length, 0], chain.length + MAX_ROW_BYTES, integrity);
  }
  return { digest, integrity: witness ? { kind: 'intact', witness } : { kind: 'unverifiable', why: 'empty' } };
}
