import * as z from 'zod';

const digest = z.string().regex(/^[0-9a-f]{64}$/);

/** A place in the journal: a row's sequence number, the offset of its end, and the CRC-32 of all bytes up to there. */
const markSchema = z.tuple([z.int(), z.int(), z.int()]);
export type Mark = z.infer<typeof markSchema>;

/** The part of the journal that has been verified. */
export const witnessSchema = z.object({
  length: z.int().positive(),
  /** SHA-256 of the first `length` bytes. */
  digest,
  head_sequence: z.int().positive(),
  head_hash: digest,
  /** The signer's public key. One signature fits two keys, so a one-row journal has two candidates. */
  signers: z.array(z.string().regex(/^04[0-9a-f]{128}$/)).min(1),
  /** These only locate a change. The digest is what detects it. */
  marks: z.array(markSchema).min(1),
});
export type Witness = z.infer<typeof witnessSchema>;
