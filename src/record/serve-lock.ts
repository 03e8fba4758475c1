import { join } from 'node:path';
import { identityOf } from '../platform/files.ts';
import { touch } from './folder.ts';
import { faultOf, Sqlite } from './sqlite.ts';

/** Keeps a second `serve` off a state folder, or a second process off a job in it. It is a lock on an empty database, which ends when its process does. */
export class ServeLock {
  readonly #path: string;
  #held?: { db: Sqlite; identity: string | undefined };

  constructor(folder: string, name = 'serve.lock') {
    this.#path = join(folder, name);
  }

  /** Takes the lock, and again if its file was deleted. False only if another process has it: a full disk stops nothing. */
  keep(): boolean {
    if (this.#held && this.#held.identity === identityOf(this.#path)) return true;
    this.release();
    try {
      touch(this.#path);
      const db = new Sqlite(this.#path, 0);
      this.#held = { db, identity: identityOf(this.#path) };
      db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
      return true;
    } catch (error) {
      this.release();
      return faultOf(error) !== 'busy';
    }
  }

  release(): void {
    this.#held?.db.close();
    this.#held = undefined;
  }
}
