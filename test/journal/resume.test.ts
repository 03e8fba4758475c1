import { expect, test } from 'vitest';
import { witnessSchema } from '../../src/model/record.ts';
import { grow, journalOnDisk, SIGNER } from '../support/journal.ts';

const ROWS = grow([], 600, SIGNER, 6000);

/** The witnesses of a first pass in which each stretch takes 2 seconds. */
async function slowPass(rows) {
  const disk = journalOnDisk(rows);
  const partial = [];
  const finding = await disk.journal.verify(undefined, {
    onProgress: () => Object.assign(disk.clock, { aheadMs: disk.clock.aheadMs + 2000 }),
    onWitness: (witness) => partial.push(witnessSchema.parse(witness)),
  });
  return { ...disk, partial, finding };
}

test('a pass goes on from the part that an earlier one handed out, and ends at the same witness', async () => {
  const { partial, finding, reopen } = await slowPass(ROWS);
  expect(partial[0].head_sequence).toBeLessThan(600);
  const done = [];
  expect(await reopen().verify(partial[0], { onProgress: (bytes) => done.push(bytes) })).toEqual(finding);
  expect(done[0]).toBeGreaterThan(partial[0].length);
});

test('an edit behind that part is still found', async () => {
  const { partial, write, reopen } = await slowPass(ROWS);
  write(ROWS.with(2, { ...ROWS[2], sig: ROWS[0].sig }));
  expect(await reopen().verify(partial[0])).toMatchObject({ fault: 'foreign_signature', sequence: 3 });
});

test('no part that is handed out reaches a bad row', async () => {
  const { partial, finding } = await slowPass(ROWS.with(499, { ...ROWS[499], sig: ROWS[0].sig }));
  expect(finding).toMatchObject({ fault: 'foreign_signature', sequence: 500, witness: { head_sequence: 499 } });
  expect(partial.at(-1).head_sequence).toBeLessThan(500);
});

test('forget makes the next pass read a journal that looks untouched, even when called during a pass', async () => {
  const { journal, clock } = journalOnDisk(ROWS.slice(0, 3));
  clock.aheadMs = 5000;
  const first = await journal.verify(undefined, { onProgress: () => journal.forget() });
  expect(journal.lastWitness).toEqual(first.witness);
  const second = await journal.verify(first.witness);
  expect(second).not.toBe(first);
  expect(await journal.verify(first.witness)).toBe(second);
  journal.forget();
  expect(await journal.verify(first.witness)).not.toBe(second);
});
