import { createPublicKey, hash, sign, verify } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isPrivateFile, type JournalWriter, lastRow, START, scanChain } from './journal.ts';
import { replaceJson } from './settings.ts';

export const checkpointIn = (home: string) => join(home, 'integrity-anchor.json');
export const sealedStateIn = (home: string) => join(home, 'vault-state.json');

/** What the real vault keeps sealed, across restarts. */
interface SealedState {
  signer: string;
  counter: number;
  generation: number;
  configuration: string;
}

const NEW_VAULT: SealedState = { signer: '', counter: 0, generation: 0, configuration: '' };
const sorted = (fields: object) => Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));
const signedBytes = (fields: object) => Buffer.from(JSON.stringify(sorted(fields)));

/** Writes the signed checkpoint, and at unlock holds it and the journal against each other. */
export class Checkpoints {
  state: SealedState;
  readonly #journal: JournalWriter;
  readonly #home: string;
  readonly #signer: string;
  /** The part of the journal whose signatures were good at the last unlock. Skipping it keeps long tests quick. */
  #checked = { length: 0, digest: '' };

  constructor(journal: JournalWriter) {
    this.#journal = journal;
    this.#home = dirname(dirname(journal.file));
    this.#signer = hash('sha256', createPublicKey(journal.signer).export({ type: 'spki', format: 'der' }));
    const file = sealedStateIn(this.#home);
    this.state = existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as SealedState) : NEW_VAULT;
  }

  /** Signs the head that is on disk. If that cannot be read, it signs the empty journal's. */
  write(configuration: string): void {
    const head = (existsSync(this.#journal.file) && lastRow(this.#journal.file)) || START;
    const counter = this.state.counter + 1;
    const generation = this.state.generation + (configuration === this.state.configuration ? 0 : 1);
    const fields = {
      v: 1,
      counter,
      generation,
      head_seq: head.seq,
      head_hash: head.this_hash,
      state_digest: configuration,
      ts: new Date().toISOString(),
    };
    const sig = sign('sha256', signedBytes(fields), this.#journal.signer).toString('base64');
    replaceJson(checkpointIn(this.#home), sorted({ ...fields, sig }));
    this.state = { signer: this.#signer, counter, generation, configuration };
    replaceJson(sealedStateIn(this.#home), this.state);
  }

  delete(): void {
    rmSync(checkpointIn(this.#home), { force: true });
  }

  /** Tells whether the vault may open. A new vault drops its predecessor's checkpoint, and counts from 1. */
  passesUnlock(checked: boolean): boolean {
    const isNew = this.state.signer !== this.#signer;
    try {
      if (checked && !this.#journalHolds(isNew ? START : this.#signedHead())) return false;
    } catch {
      return false;
    }
    if (isNew) {
      this.delete();
      this.state = NEW_VAULT;
    }
    return true;
  }

  #signedHead(): typeof START {
    const { sig, ...fields } = JSON.parse(readFileSync(checkpointIn(this.#home), 'utf8')) as {
      sig: string;
      counter: number;
      head_seq: number;
      head_hash: string;
    };
    if (!this.#signed(signedBytes(fields), sig) || fields.counter < this.state.counter)
      throw new Error('the checkpoint is forged or old');
    if (!isPrivateFile(checkpointIn(this.#home))) throw new Error('the checkpoint is open to others');
    return { seq: fields.head_seq, this_hash: fields.head_hash };
  }

  #journalHolds(head: typeof START): boolean {
    const bytes = readFileSync(this.#journal.file);
    const { length, digest } = this.#checked;
    const skip = hash('sha256', bytes.subarray(0, length)) === digest ? length : 0;
    let found = head.seq === 0;
    const fault = scanChain(bytes, (row, offset) => {
      found ||= row.seq === head.seq && row.this_hash === head.this_hash;
      return offset < skip || this.#signed(Buffer.from(row.this_hash), row.sig);
    });
    if (!fault) this.#checked = { length: bytes.length, digest: hash('sha256', bytes) };
    return !fault && found;
  }

  #signed(data: Buffer, sig = ''): boolean {
    return verify('sha256', data, this.#journal.signer, Buffer.from(sig, 'base64'));
  }
}
