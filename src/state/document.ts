import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { errorCode, UsageError } from '../model/errors.ts';
import { FORMAT } from '../model/report.ts';
import type { StateFolder } from './folder.ts';

export interface DocumentSpec<T> {
  name: string;
  schema: z.ZodType<T>;
  empty(): T;
  /** What a damaged file reads as. It must not look like a clean start unless the content is only a cache. */
  damaged(): T;
  /** Joins what another process wrote with what we could not write. By default theirs stands. */
  merge?(written: T, unsaved: T): T;
}

const versioned = z.object({ format: z.number() });

/** One JSON file in the state folder. A change that cannot be written lives on in memory until it can. */
export class Document<T extends object> {
  readonly #folder: StateFolder;
  readonly #spec: DocumentSpec<T>;
  readonly #file: string;
  #value: T;
  #stamp = 'absent';
  #onDisk: 'sound' | 'damaged' | 'newer' = 'sound';
  #unsaved = false;

  constructor(folder: StateFolder, spec: DocumentSpec<T>) {
    this.#folder = folder;
    this.#spec = spec;
    this.#file = join(folder.path, spec.name);
    this.#value = spec.empty();
    this.read();
    if (this.#onDisk === 'newer')
      throw new UsageError(`${this.#file} was written by a newer release; upgrade this one`);
  }

  get unsaved(): boolean {
    return this.#unsaved;
  }

  read(): T {
    const stamp = this.#stampNow();
    if (stamp === this.#stamp) return this.#value;
    this.#stamp = stamp;
    if (stamp === 'absent') {
      // Deleting a file does not make a running exporter forget it.
      this.#onDisk = 'sound';
      this.#unsaved = true;
      return this.#value;
    }
    const written = this.#load();
    const { merge } = this.#spec;
    if (merge && (this.#unsaved || this.#onDisk !== 'sound')) {
      this.#value = merge(written, this.#value);
    } else {
      this.#value = written;
      this.#unsaved = false;
    }
    return this.#value;
  }

  /** `change` gets the current value under the lock, and returns it as it is to write nothing. */
  update(change: (value: T) => T): T {
    return this.#folder.transaction(() => {
      const before = this.read();
      this.#value = change(before);
      if (this.#value !== before || this.#unsaved) this.#save();
      return this.#value;
    });
  }

  retryUnsaved(): void {
    if (this.#unsaved) this.update((value) => value);
  }

  #save(): void {
    const { name } = this.#spec;
    const keepOldAs = this.#onDisk === 'damaged' ? `${name}.damaged-${Date.now()}` : undefined;
    this.#unsaved =
      this.#onDisk === 'newer' || !this.#folder.write(name, { format: FORMAT, ...this.#value }, keepOldAs);
    if (this.#unsaved) return;
    this.#onDisk = 'sound';
    this.#stamp = this.#stampNow();
  }

  #stampNow(): string {
    try {
      const stats = statSync(this.#file, { throwIfNoEntry: false });
      return stats ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : 'absent';
    } catch (error) {
      return errorCode(error) === 'ENOTDIR' ? 'absent' : 'unreadable';
    }
  }

  #load(): T {
    this.#onDisk = 'damaged';
    try {
      const data: unknown = statSync(this.#file).isFile() && JSON.parse(readFileSync(this.#file, 'utf8'));
      const { format } = versioned.parse(data);
      if (format > FORMAT) this.#onDisk = 'newer';
      if (format !== FORMAT) return this.#spec.damaged();
      const value = this.#spec.schema.parse(data);
      this.#onDisk = 'sound';
      return value;
    } catch {
      return this.#spec.damaged();
    }
  }
}
