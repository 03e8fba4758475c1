import { RecordFile } from '../../src/record/file.ts';

/**
 * Makes every write in this process fail as on a full disk, for as long as `isFull` says so, and until the returned
 * function is called. `isFull` is told whether the write may use the reserve.
 */
export function fillDisk(isFull = () => true) {
  const { write } = RecordFile.prototype;
  RecordFile.prototype.write = function (rows, useReserve, then) {
    return write.call(this, rows, useReserve, (db) => {
      then?.(db);
      if (isFull(useReserve)) throw Object.assign(new Error('database or disk is full'), { code: 'ERR_SQLITE_ERROR' });
    });
  };
  return () => Object.assign(RecordFile.prototype, { write });
}
