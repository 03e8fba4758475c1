import { lookAt, stampOf } from '../platform/file-stamp.ts';
import { JournalWatch } from './journal-watch.ts';
import type { Resident } from './resident.ts';

/** Between cycles, watches the journal, the gateway's checkpoint and our own record. */
export class Watch {
  readonly #resident: Resident;
  readonly #hurry: () => void;
  #journal: JournalWatch;
  #checkpoint: string;
  #record = { stamp: '', changed: false };

  constructor(resident: Resident, hurry: () => void) {
    this.#resident = resident;
    this.#hurry = hurry;
    this.#journal = this.#watchJournal();
    this.#checkpoint = this.#checkpointStamp();
  }

  /** While nothing changes, this costs three calls of stat. Tells whether the journal has grown. */
  poll(): boolean {
    if (this.#journal.runner !== this.#resident.runner) {
      this.#journal.stop();
      this.#journal = this.#watchJournal();
    }
    const grown = this.#journal.poll();

    // The gateway writes it at a lock or an unlock, which is the moment to test the vault.
    const checkpoint = this.#checkpointStamp();
    if (checkpoint !== this.#checkpoint) this.#hurry();
    this.#checkpoint = checkpoint;

    // Once more after a change, since its writer may have held the file at the first try.
    const stamp = stampOf(lookAt(this.#resident.runner.context.store.file.path));
    const changed = stamp !== this.#record.stamp;
    if (changed || this.#record.changed) this.#resident.tickIfChanged();
    this.#record = { stamp, changed };
    return grown;
  }

  stop(): void {
    this.#journal.stop();
  }

  #watchJournal(): JournalWatch {
    return new JournalWatch(this.#resident.runner, () => this.#resident.tickIfChanged());
  }

  #checkpointStamp(): string {
    const { checkpoint } = this.#resident.config.gateway;
    return checkpoint ? stampOf(lookAt(checkpoint)) : '';
  }
}
