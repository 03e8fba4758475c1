import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, UsageError } from '../model/errors.ts';
import { identityOf, lookAt, stampAt, stampOf } from '../platform/files.ts';
import { touch } from './folder.ts';
import { readFormat1 } from './format-1.ts';
import { dropFormat2, isFormat2, type OldRecord, readFormat2, rowsOfOld } from './format-2.ts';
import type { Row } from './rows.ts';
import { busy, corruption, Sqlite, sqliteFault } from './sqlite.ts';
import {
  createTables,
  newestStamp,
  type Packed,
  putRows,
  RECORD_FORMAT,
  readableRows,
  readStanding,
} from './tables.ts';

export const RECORD_FILE = 'record.db';

/** A number beyond this is damage, and not the format of a later release. */
const HIGHEST_FORMAT = 99;
/** Space for the day on which a finding meets a full disk. It stays inside our files, where no other program gets it. */
const RESERVE_BYTES = { record: 1024 * 1024, journal: 256 * 1024 };
/** A copy that is being put back looks like damage until it is whole. */
const COPY_MS = 500;
export const EVERYTHING = ['incidents', 'baseline', 'pins', 'history'];

export interface Contents {
  standing: Row[];
  /** Where those rows are from. */
  source: 'file' | 'older format' | 'rescue';
  /** What may be missing. */
  lost: string[];
  /** Of any row, in the history too. */
  newestStamp: number;
  /** The stamp of the latest finding that was ever made here. */
  findingStamp: number;
}

/**
 * `record.db`, followed by its path. What can be read of a file that is damaged, replaced or in an older format goes
 * to a temporary database. That serves for reading, until a write has put its rows into a sound file.
 */
export class RecordFile {
  readonly path: string;
  /** Changes whenever the file does. */
  stamp = '';
  /** 0 where no record has been made. */
  format: number | 'damaged' = 0;
  readonly #folder: string;
  /** Says that there has been a record here, and when it last took a finding, so that neither loss passes unseen. */
  readonly #marker: string;
  readonly #busyMs: number;
  #open?: { db: Sqlite; identity: string | undefined; version?: number };
  #rescued?: { db: Sqlite; source: 'older format' | 'rescue' };
  #historyDamaged = false;

  constructor(folder: string, busyMs: number) {
    this.#folder = folder;
    this.path = join(folder, RECORD_FILE);
    this.#marker = join(folder, 'record.created');
    this.#busyMs = busyMs;
  }

  get db(): Sqlite | undefined {
    return this.format === RECORD_FORMAT ? this.#open?.db : this.#rescued?.db;
  }

  get needsWrite(): boolean {
    return this.format !== RECORD_FORMAT || this.#rescued !== undefined;
  }

  /** For damage that a query has met. */
  noteDamage(): void {
    this.#historyDamaged = true;
    this.stamp = '';
  }

  /** Returns nothing while nobody else has touched the file. It creates nothing. */
  read(): Contents | undefined {
    if (this.stamp === stampAt(this.path) && !this.#othersWrote()) return undefined;
    this.stamp = '';
    // The marker is written after the record, so it must be read before it.
    const marker = existsSync(this.#marker) ? Number(readFileSync(this.#marker, 'utf8')) || 0 : undefined;
    const look = lookAt(this.path);
    const wasSound = this.format === RECORD_FORMAT && !this.#historyDamaged;
    // The release that wrote it may have written again.
    if (this.#rescued?.source === 'older format') this.#dropRescued();
    const db = this.#connect();
    let found: Found;
    try {
      if (typeof look !== 'string' && !look.isFile()) throw corruption();
      found = db?.transaction('DEFERRED', () => this.#load(db)) ?? { format: 0, lost: [] };
    } catch (error) {
      if (sqliteFault(error) !== 'corrupt') throw error;
      found = { format: 'damaged', lost: EVERYTHING };
    }
    if (found.format === 0) found.lost = marker === undefined ? this.#rescueOld(readFormat1(this.#folder)) : EVERYTHING;
    const justChanged = typeof look !== 'string' && Math.abs(Date.now() - look.ctimeMs) < COPY_MS;
    if (wasSound && found.lost.length > 0 && justChanged) throw busy();
    if (db && found.format === 'damaged') this.#salvage(db);

    [this.stamp, this.format, this.#historyDamaged] = [stampOf(look), found.format, false];
    const standing = found.standing ?? (this.#rescued ? readStanding(this.#rescued.db) : []);
    const source = found.standing ? 'file' : (this.#rescued?.source ?? 'rescue');
    return { standing, source, lost: found.lost, findingStamp: marker ?? 0, newestStamp: found.newestStamp ?? 0 };
  }

  /**
   * One transaction, which is left undone if another process has written since the last `read`. Unless it may
   * `useReserve`, it fails where the reserve cannot be made whole.
   */
  write(rows: Packed[], useReserve: boolean, then?: (db: Sqlite) => void): 'stored' | 'changed' {
    const fill = (db: Sqlite) => {
      if (this.format === 2) dropFormat2(db);
      if (this.format !== RECORD_FORMAT) createTables(db);
      if (useReserve) db.run('DELETE FROM reserve');
      else if (!db.get('SELECT 1 FROM reserve'))
        db.run(`INSERT INTO reserve VALUES (zeroblob(${RESERVE_BYTES.record}))`);
      if (this.#rescued) putRows(db, readableRows(this.#rescued.db));
      putRows(db, rows);
      then?.(db);
    };
    if (this.format === 2) {
      // That release kept its reserve in a file, and its marker empty. On a full disk, the one makes room for the other.
      rmSync(join(this.#folder, 'reserve'), { force: true });
      this.mark(0);
    }
    if (!(this.format === 'damaged' ? this.#replace(fill) : this.#update(fill))) return 'changed';
    this.#dropRescued();
    [this.stamp, this.format] = [stampAt(this.path), RECORD_FORMAT];
    return 'stored';
  }

  /** Call after a write, and for an incident that could not be written. What fails here is tried again after the next. */
  mark(findingStamp: number): void {
    attempt(() => {
      // In place and of one length, so that it needs no new space.
      const exists = statSync(this.#marker, { throwIfNoEntry: false })?.size;
      if (findingStamp || !exists)
        writeFileSync(this.#marker, String(findingStamp).padStart(16), { flag: exists ? 'r+' : 'w', mode: 0o600 });
      const journal = `${this.path}-journal`;
      const missing = RESERVE_BYTES.journal - statSync(journal).size;
      if (missing > 0) appendFileSync(journal, Buffer.alloc(missing));
    });
  }

  close(): void {
    this.#open?.db.close();
    this.#open = undefined;
    this.#dropRescued();
  }

  #dropRescued(): void {
    this.#rescued?.db.close();
    this.#rescued = undefined;
  }

  #update(fill: (db: Sqlite) => void): boolean {
    touch(this.path);
    const db = this.#open?.db ?? this.#connect();
    if (!db) return false;
    return writing(db, () => {
      if (formatVersion(db) !== this.format || (this.format !== 0 && this.#othersWrote())) return false;
      fill(db);
      if (this.#open) this.#open.version = dataVersion(db);
      return true;
    });
  }

  /** The damaged file keeps its place until a sound one is whole, so that a kill or a full disk loses no more of it. */
  #replace(fill: (db: Sqlite) => void): boolean {
    const [next, aside] = [`${this.path}.new-${process.pid}`, `${this.path}.damaged-${Date.now()}`];
    touch(next);
    const db = new Sqlite(next, 0);
    try {
      writing(db, () => fill(db));
      if (this.stamp !== stampAt(this.path)) return false;
      for (const suffix of ['-journal', '']) {
        if (existsSync(this.path + suffix)) renameSync(this.path + suffix, aside + suffix);
        renameSync(next + suffix, this.path + suffix);
      }
    } finally {
      db.close();
      for (const suffix of ['-journal', '']) rmSync(next + suffix, { force: true });
    }
    const sound = this.#connect();
    if (this.#open) this.#open.version = sound && dataVersion(sound);
    return true;
  }

  #othersWrote(): boolean {
    return this.#open?.version !== undefined && this.#open.version !== dataVersion(this.#open.db);
  }

  /** Always anew, since SQLite keeps pages of a file that is overwritten, and the mode that it found at first. */
  #connect(): Sqlite | undefined {
    const [old, identity] = [this.#open, identityOf(this.path)];
    if (old && old.identity !== identity && this.format === RECORD_FORMAT) this.#salvage(old.db);
    this.#open = undefined;
    old?.db.close();
    if (statSync(this.path, { throwIfNoEntry: false })?.isFile())
      this.#open = { db: new Sqlite(this.path, this.#busyMs), identity };
    return this.#open?.db;
  }

  #load(db: Sqlite): Found {
    const format = formatVersion(db);
    if (format > RECORD_FORMAT && format <= HIGHEST_FORMAT)
      throw new UsageError(`${this.path} was written by a newer release; upgrade this one`);
    let found: Found = { format, lost: [] };
    if (format === 2 && isFormat2(db)) {
      db.requireSound();
      found.lost = this.#rescueOld(readFormat2(db));
    } else if (format === RECORD_FORMAT) {
      const standing = readStanding(db);
      found = this.#historyDamaged
        ? { format: 'damaged', lost: ['history'] }
        : { ...found, standing, newestStamp: newestStamp(db) };
    } else if (format !== 0 || db.get('SELECT 1 FROM sqlite_schema')) {
      throw corruption();
    }
    if (this.#open && found.format !== 'damaged') this.#open.version = dataVersion(db);
    return found;
  }

  #salvage(db: Sqlite): void {
    // With this, SQLite passes over a table whose definition it cannot parse, and reads the others.
    db.exec('PRAGMA writable_schema = ON; BEGIN');
    try {
      if (isFormat2(db)) this.#rescueOld(readFormat2(db));
      else this.#rescue(readableRows(db));
    } finally {
      db.rollBack();
    }
  }

  #rescueOld(old: OldRecord | undefined): string[] {
    if (old) this.#rescue(rowsOfOld(old), 'older format');
    return old?.lost ?? [];
  }

  #rescue(rows: Iterable<Packed>, source = this.#rescued?.source ?? 'rescue'): void {
    const db = this.#rescued?.db ?? new Sqlite('', 0);
    if (!this.#rescued) createTables(db);
    this.#rescued = { db, source };
    db.transaction('DEFERRED', () => putRows(db, rows));
  }
}

/** `standing` is there if it comes from the file itself. */
type Found = Pick<Contents, 'lost'> & { format: RecordFile['format']; standing?: Row[]; newestStamp?: number };

function writing<T>(db: Sqlite, work: () => T): T {
  // A write-ahead log would make even a reader write, and a journal that stays keeps its space.
  // On macOS only fullfsync reaches the disk itself.
  db.exec(`PRAGMA page_size = 8192; PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = ${RESERVE_BYTES.journal};
    PRAGMA secure_delete = OFF; PRAGMA fullfsync = ON`);
  return db.transaction('IMMEDIATE', work);
}

function formatVersion(db: Sqlite): number {
  return db.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
}

function dataVersion(db: Sqlite): number | undefined {
  return db.get<{ data_version: number }>('PRAGMA data_version')?.data_version;
}
