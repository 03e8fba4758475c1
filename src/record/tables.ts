import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { isStanding, type Kind, MEASURED, type Row } from './rows.ts';
import { corruption, type Sqlite } from './sqlite.ts';

export const RECORD_FORMAT = 3;

const COLUMNS =
  'id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, stamp INTEGER NOT NULL, time_ms INTEGER NOT NULL, tags TEXT NOT NULL, checksum INTEGER NOT NULL, body BLOB NOT NULL';

/** `standing` is all that the present needs, so its size does not grow with the history. `seal` shows that none of it is missing. */
const SCHEMA = [
  `CREATE TABLE standing (${COLUMNS})`,
  `CREATE TABLE history (${COLUMNS})`,
  'CREATE INDEX history_by_time ON history (kind, time_ms, stamp, tags)',
  'CREATE INDEX history_by_stamp ON history (stamp, kind)',
  'CREATE TABLE seal (sum INTEGER NOT NULL)',
  'CREATE TABLE reserve (space BLOB)',
];

/** A row as it is stored. */
export interface Packed {
  id: string;
  kind: Kind;
  stamp: number;
  time_ms: number;
  tags: string;
  checksum: number;
  body: string | Uint8Array;
}

/** Without this, a flipped bit in our own file would be believed, or blamed on the gateway. */
function checksumOf({ id, kind, stamp, time_ms, tags, body }: Omit<Packed, 'checksum'>): number {
  return crc32(body, crc32(JSON.stringify([id, kind, stamp, time_ms, tags])));
}

export function pack({ id, kind, stamp, timeMs, tags = '', body }: Row): Packed {
  const text = JSON.stringify(body);
  // A report has a result for each canary, in nearly the same words. Uncompressed, reports are most of the record.
  const stored = kind === 'run' || kind === 'credentialed_run' ? deflateRawSync(text) : text;
  const columns = { id, kind, stamp, time_ms: Math.round(timeMs), tags, body: stored };
  return { ...columns, checksum: checksumOf(columns) };
}

export function isIntact(row: Packed): boolean {
  return (typeof row.body === 'string' || ArrayBuffer.isView(row.body)) && checksumOf(row) === row.checksum;
}

export function unpack(row: Packed): Row {
  if (!isIntact(row)) throw corruption();
  const { id, kind, stamp, time_ms: timeMs, tags, body } = row;
  return {
    id,
    kind,
    stamp,
    timeMs,
    tags,
    body: JSON.parse(typeof body === 'string' ? body : `${inflateRawSync(body)}`),
  };
}

export function createTables(db: Sqlite): void {
  db.exec(`${SCHEMA.join(';')}; INSERT INTO seal VALUES (0); PRAGMA user_version = ${RECORD_FORMAT}`);
}

export function findRow(db: Sqlite, id: string): Packed | undefined {
  return db.get<Packed>('SELECT * FROM standing WHERE id = ? UNION ALL SELECT * FROM history WHERE id = ?', id, id);
}

/** The union by id, which is the only way in which rows get into a file. */
export function putRows(db: Sqlite, rows: Iterable<Packed>): void {
  for (const row of rows) {
    const { id, kind, stamp, time_ms, tags, checksum, body } = row;
    if ((findRow(db, id)?.stamp ?? -1) >= stamp) continue;
    const put = (table: string) =>
      db.run(`REPLACE INTO ${table} VALUES (?, ?, ?, ?, ?, ?, ?)`, id, kind, stamp, time_ms, tags, checksum, body);
    if (isStanding(row)) put('standing');
    else if (kind === 'expired') db.run('DELETE FROM standing WHERE id = ?', id);
    if (!MEASURED.includes(kind)) put('history');
  }
  db.run('UPDATE seal SET sum = (SELECT total(checksum) FROM standing)');
}

/** Throws unless the tables are ours to the letter, and every standing row is there and intact. */
export function readStanding(db: Sqlite): Row[] {
  const schema = db.all<{ sql: string }>('SELECT sql FROM sqlite_schema').map(({ sql }) => sql);
  if (!SCHEMA.every((statement) => schema.includes(statement))) throw corruption();
  const rows = db.all<Packed>('SELECT * FROM standing');
  const standing = rows.map(unpack);
  const sum = rows.reduce((total, { checksum }) => total + checksum, 0);
  if (db.get<{ sum: number }>('SELECT sum FROM seal')?.sum !== sum) throw corruption();
  return standing;
}

export function newestStamp(db: Sqlite): number {
  const row = db.get<Packed>('SELECT * FROM history ORDER BY stamp DESC LIMIT 1');
  return row && isIntact(row) ? row.stamp : 0;
}

/** Every row that can still be read. Columns go by their place, since their names may be what is damaged. */
export function* readableRows(db: Sqlite): Generator<Packed> {
  for (const table of ['standing', 'history']) {
    for (const columns of db.readable(table)) {
      const [id, kind, stamp, time_ms, tags, checksum, body] = Object.values<unknown>(columns).slice(1);
      const row = { id, kind, stamp, time_ms, tags, checksum, body } as Packed;
      if (isIntact(row)) yield row;
    }
  }
}
