import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { checkpointIn, sealedStateIn } from './checkpoint.ts';
import type { Truth } from './engine.ts';
import { defaultSettings, readSettings, type Settings, type VaultStep, writeSettings } from './settings.ts';
import { ask } from './socket.ts';

/** A simulated Sallyport in a folder of its own, and the hands of the person who uses it. */
export class Simulator {
  readonly appName = `SimGateway${randomBytes(2).toString('hex')}`;
  readonly home: string;
  readonly sp: string;
  readonly journal: string;
  readonly checkpoint: string;
  /** Holds a `pgrep` that knows this app, for a machine without one. */
  readonly tools: string;
  readonly #folder: string;
  readonly #dist: string;
  #app?: ChildProcess;

  /** `dist` is the folder of the built package. */
  constructor(folder: string, dist: string) {
    this.#folder = folder;
    this.#dist = dist;
    this.home = join(folder, 'home');
    this.sp = join(folder, 'sp');
    this.tools = join(folder, 'tools');
    this.journal = join(this.home, 'audit/audit-000001.jsonl');
    this.checkpoint = checkpointIn(this.home);
    for (const path of [this.home, this.tools]) mkdirSync(path, { recursive: true, mode: 0o700 });
    writeSettings(folder, defaultSettings(this.appName));
    const script = (path: string, line: string) => writeFileSync(path, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
    script(this.sp, `exec ${[process.execPath, join(dist, 'simulator-sp.js'), folder].map(quote).join(' ')} "$@"`);
    script(
      join(this.tools, 'pgrep'),
      `read pid < ${quote(join(folder, 'pid'))} && kill -0 "$pid" && echo "$pid" || exit 1`,
    );
    writeFileSync(join(folder, 'pid'), '');
    // A process is named after the path that it was started by.
    symlinkSync(process.execPath, join(folder, this.appName));
  }

  get pid(): number | undefined {
    return this.#app?.pid;
  }

  /** Starts the app, with its vault locked. If the journal's chain is broken, it runs with no socket. */
  async start(): Promise<void> {
    if (this.#app) return;
    const args = [join(this.#dist, 'simulator-app.js'), this.#folder];
    const app = spawn(join(this.#folder, this.appName), args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    this.#app = app;
    await new Promise((resolve, reject) => {
      app.once('message', resolve).once('error', reject);
      app.once('exit', () => {
        this.#app = undefined;
        reject(new Error('the simulated app exited'));
      });
    });
    writeFileSync(join(this.#folder, 'pid'), `${app.pid}\n`);
  }

  async kill(): Promise<void> {
    if (this.#app?.kill('SIGKILL')) await once(this.#app, 'exit');
  }

  /**
   * Takes effect at once. The checkpoint follows a change of configuration within a moment, and by the time that
   * `vault()` answers. A locked vault cannot sign one, so there the change counts as made at the next unlock.
   */
  set(changes: Partial<Settings>): void {
    writeSettings(this.#folder, { ...readSettings(this.#folder), ...changes });
  }

  /** Locks or unlocks, and returns the state that results. With no step it only looks. */
  vault(...steps: VaultStep[]): Promise<Truth> {
    return this.#control({ steps });
  }

  /** Rows by some other agent. */
  addRows(rows: number): Promise<Truth> {
    return this.#control({ rows });
  }

  /** Changes one character of the first row's ciphertext. */
  tamper(): void {
    const bytes = readFileSync(this.journal);
    const at = bytes.indexOf('"sealed":"') + 20;
    bytes.write(bytes.toString('latin1', at, at + 1) === 'A' ? 'B' : 'A', at);
    writeFileSync(this.journal, bytes.subarray(0, at + 1), { flag: 'r+' });
  }

  /** A new vault and a new journal. The signing key stays, and so does the old checkpoint until the first unlock. */
  async resetVault(): Promise<void> {
    await this.kill();
    for (const file of [this.journal, sealedStateIn(this.home)]) rmSync(file, { force: true });
    await this.start();
  }

  async #control(control: { steps?: VaultStep[]; rows?: number }): Promise<Truth> {
    const answer = await ask(this.home, { type: 'control', ...control });
    if (typeof answer === 'string') throw new Error('the simulated app is not running');
    return answer.reply as Truth;
  }
}
