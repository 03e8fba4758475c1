import {
  createHash,
  createPrivateKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  randomInt,
  sign,
} from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export interface Tip {
  seq: number;
  this_hash: string;
}

export const START: Tip = { seq: 0, this_hash: '0'.repeat(64) };

export function newSigner(): KeyObject {
  return generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
}

export function loadSigner(file: string): KeyObject {
  if (!existsSync(file)) writeFileSync(file, newSigner().export({ type: 'pkcs8', format: 'pem' }), { mode: 0o600 });
  return createPrivateKey(readFileSync(file));
}

/** The row that follows `tip`. Random bytes stand in for the ciphertext, which nobody outside can tell apart. */
export function nextRow(tip: Tip, signer: KeyObject, sealedBytes = randomInt(630, 770)) {
  const body = { sealed: randomBytes(sealedBytes).toString('base64'), seq: tip.seq + 1 };
  const this_hash = createHash('sha256').update(tip.this_hash).update(JSON.stringify(body)).digest('hex');
  return {
    prev_hash: tip.this_hash,
    ...body,
    sig: sign('sha256', Buffer.from(this_hash), signer).toString('base64'),
    this_hash,
  };
}

/** Appends signed rows. Like the gateway, it keeps its place in memory and does not notice tampering. */
export class JournalWriter {
  tip = START;
  readonly #file: string;
  readonly #signer: KeyObject;

  constructor(file: string, signer: KeyObject) {
    this.#file = file;
    this.#signer = signer;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, '', { mode: 0o600 });
    const last = readFileSync(file, 'utf8').trimEnd().split('\n').at(-1);
    if (last) this.tip = JSON.parse(last) as Tip;
  }

  append(count = 1): void {
    let text = '';
    for (let left = count; left > 0; left--) {
      const row = nextRow(this.tip, this.#signer);
      this.tip = row;
      text += `${JSON.stringify(row)}\n`;
      if (left % 1000 !== 1) continue;
      appendFileSync(this.#file, text, { mode: 0o600 });
      text = '';
    }
  }
}
