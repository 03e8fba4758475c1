import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Config } from '../config/load.ts';
import { UsageError } from '../model/errors.ts';
import { RECORD_DAMAGED } from '../model/incident.ts';
import { foreignOwner, TAKE_BACK } from '../platform/file-owner.ts';
import { RECORD_FILE } from '../record/file.ts';
import { prepareFolder } from '../record/folder.ts';
import { lastRunOfFormat1, readFormat1 } from '../record/format-1.ts';
import { rowsOfOld } from '../record/format-2.ts';
import { eventRow } from '../record/rows.ts';
import { ServeLock } from '../record/serve-lock.ts';
import { describeStoreFault, faultOf } from '../record/sqlite.ts';
import { RecordStore } from '../record/store.ts';
import { putRows } from '../record/tables.ts';
import { stderr } from './options.ts';

/** A command can afford to wait for another process. `serve` cannot, since the wait would stall its scrapes. */
const COMMAND_BUSY_MS = 10_000;
const SERVE_POLLS = 12;
const SERVE_POLL_MS = 200;
const RESTART = 'restart it, with `agent-gateway-exporter service install` if it is the service';

export class OlderServeError extends UsageError {}

/** Release 0.1.0 holds no lock, so it shows only by going on writing its own files. */
function oldServeWrites(store: RecordStore): boolean {
  const lastRunMs = lastRunOfFormat1(store.folder);
  return lastRunMs > 0 && !store.history.reviews({ sinceMs: lastRunMs }).some(({ type }) => type === 'record_migrated');
}

function refuseForeignFolder(folder: string): void {
  const found = foreignOwner(join(folder, RECORD_FILE));
  if (found) throw new UsageError(`cannot use the state folder: ${found.path} belongs to ${found.owner}. ${TAKE_BACK}`);
}

function open(folder: string, busyMs: number): RecordStore {
  return new RecordStore(folder, { nowMs: Date.now, busyMs });
}

/** A `serve` that is running must not have the record changed under it, and may hold what the file has lost. */
export async function openForWriting({ state_dir }: Config, serveBusyMs?: number): Promise<RecordStore> {
  refuseForeignFolder(state_dir);
  prepareFolder(state_dir);
  const lock = new ServeLock(state_dir);
  for (let polls = 1; ; polls++) {
    const store = open(state_dir, serveBusyMs ?? COMMAND_BUSY_MS);
    const isOld = store.file.format === 2;
    const isLost = store
      .read()
      .incidents.open.some(({ id, kind }) => kind === RECORD_DAMAGED && store.unsaved.has(`incident ${id}`));
    if (!(isOld || isLost) || lock.keep() || (polls === SERVE_POLLS && !isOld)) {
      if (isOld) store.save();
      lock.release();
      if (serveBusyMs === undefined && oldServeWrites(store))
        stderr(`warning: serve is still release 0.1.0; ${RESTART}`);
      return store;
    }
    store.close();
    if (polls === SERVE_POLLS)
      throw new OlderServeError(`an older release of serve is using ${state_dir}; ${RESTART}. Nothing was changed`);
    await delay(SERVE_POLL_MS);
  }
}

/** For the `serve` that takes the place of one of release 0.1.0, which may have found more since the migration. */
export function takeOver(store: RecordStore): void {
  const old = oldServeWrites(store) && readFormat1(store.folder);
  if (old)
    store.commit(
      ({ baseline }) => [eventRow(baseline, Date.now(), { type: 'record_migrated' })],
      (db) => putRows(db, rowsOfOld(old)),
    );
  store.file.stamp = '';
}

/** Reads the record and changes nothing, not even to make or migrate it. */
export async function readRecord<T>({ state_dir }: Config, read: (store: RecordStore) => T): Promise<Awaited<T>> {
  refuseForeignFolder(state_dir);
  const store = open(state_dir, COMMAND_BUSY_MS);
  try {
    if (oldServeWrites(store)) stderr(`warning: serve is still release 0.1.0; ${RESTART}`);
    return await read(store);
  } catch (error) {
    if (!faultOf(error)) throw error;
    throw new UsageError(`cannot read the record in ${state_dir}: ${describeStoreFault(error)}`);
  } finally {
    store.close();
  }
}
