import { readFileSync, writeFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { RecordStore } from '../../src/record/store.ts';
import { tempDir } from '../support/system.ts';

export const PAGE_BYTES = 8192;

export function openStore(folder = tempDir(true), nowMs = Date.now) {
  const store = new RecordStore(folder, { nowMs, busyMs: 1 });
  onTestFinished(() => store.close());
  return store;
}

export const openKinds = (store) => store.read().incidents.open.map(({ kind }) => kind);
export const runIds = (store) => [...store.history.runs()].map(({ run_id }) => run_id);

/** Changes a file in place. */
export function edit(file, change) {
  const bytes = readFileSync(file);
  change(bytes);
  writeFileSync(file, bytes);
}
