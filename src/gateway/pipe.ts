import { type ChildProcessByStdio, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { ReadBuffer, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import type { ShimFault } from './types.ts';

const MAX_BYTES_PER_REQUEST = 4 * 1024 * 1024;
const MAX_MESSAGES_PER_REQUEST = 100;

/**
 * One `sp mcp` process as an MCP transport. The SDK's stdio transport keeps parsing a flood and takes four seconds to
 * close; this one stops reading at the first fault and kills, which is also the only way to cancel a call.
 */
export class ShimPipe implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  /** Why the pipe ended. Absent while it is open. */
  fault?: ShimFault;
  readonly #sp: string;
  readonly #env: Record<string, string>;
  readonly #buffer = new ReadBuffer();
  #child?: ChildProcessByStdio<Writable, Readable, null>;
  #bytes = 0;
  #messages = 0;

  constructor(sp: string, env: Record<string, string>) {
    this.#sp = sp;
    this.#env = env;
  }

  async start(): Promise<void> {
    try {
      // No shell in between: an approval belongs to the parent of `sp`. Its stderr could hold anything.
      const child = spawn(this.#sp, ['mcp'], { env: this.#env, stdio: ['pipe', 'pipe', 'ignore'] });
      await once(child, 'spawn');
      this.#child = child;
      child.on('error', () => this.end('exited'));
      child.stdin.on('error', () => this.end('exited'));
      child.stdout.on('error', () => this.end('exited'));
      child.stdout.on('end', () => this.end('exited'));
      child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
      if (this.fault) this.#kill();
    } catch {
      this.end('cannot_start');
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.fault) throw new Error('the pipe has ended');
    // Our answers to its requests must not renew its allowance.
    if ('method' in message) this.#bytes = this.#messages = 0;
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.end('garbage');
  }

  end(fault: ShimFault): void {
    if (this.fault) return;
    this.fault = fault;
    this.#kill();
    this.#buffer.clear();
    this.onclose?.();
  }

  #kill(): void {
    const child = this.#child;
    if (!child) return;
    // gateway.sp may be a wrapper script, whose own children would stay behind.
    if (child.exitCode === null && child.signalCode === null) {
      spawnSync('pkill', ['-KILL', '-P', String(child.pid)], { stdio: 'ignore', timeout: 500 });
    }
    child.kill('SIGKILL');
    child.stdin.destroy();
    child.stdout.destroy();
  }

  #receive(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_BYTES_PER_REQUEST) this.end('flood');
    try {
      if (!this.fault) this.#buffer.append(chunk);
      for (let message = this.#buffer.readMessage(); message; message = this.#buffer.readMessage()) {
        if (++this.#messages > MAX_MESSAGES_PER_REQUEST) this.end('flood');
        else this.onmessage?.(message);
      }
    } catch {
      this.end('garbage');
    }
  }
}
