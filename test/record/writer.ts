// Stores and accepts incidents as fast as it can, and prints each incident once it counts as reported.
import { writeSync } from 'node:fs';
import { RecordStore } from '../../src/record/store.ts';
import { accepted, measured } from '../support/events.ts';

const [folder, name] = process.argv.slice(2);
const store = new RecordStore(folder, { nowMs: Date.now, busyMs: 30_000 });
for (let n = 0; ; n++) {
  const alias = `${name}.${n}`;
  const target = { channel: 'ssh', target_alias: alias, target: 'one' };
  store.add(measured([{ check: 'ssh', cause: 'fence_open', target }], { runId: alias }));
  while (!store.save()) if (store.failure) throw new Error(store.failure);
  writeSync(1, `${alias}\n`);
  store.commit(accepted({ chosen: ({ target_alias }) => target_alias === alias }));
}
