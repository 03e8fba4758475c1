import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { ClientRequest } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { lookAt, stampOf } from '../platform/files.ts';
import { locate } from './install.ts';
import { ShimPipe } from './pipe.ts';
import type { ShimFault } from './types.ts';

export type Answer = { kind: 'result'; result: unknown } | { kind: 'silent'; fault: ShimFault };

export interface ShimOptions {
  sp: string;
  env: Record<string, string>;
  /** After repeated faults, a new `sp` waits one, two and then four of these. */
  backoffSeconds: number;
  /** A clock that does not step. */
  uptime(): number;
  signal: AbortSignal;
}

const anyResult = z.unknown();
/** We list tools only to hash them, so their schemas are never compiled. */
const noValidator = {
  getValidator: () => () => ({ valid: false as const, data: undefined, errorMessage: 'not used' }),
};

/** A long-lived `sp mcp`. Callers wait for each answer, because it serves one request at a time. */
export class Shim {
  readonly #options: ShimOptions;
  #session?: { pipe: ShimPipe; client: Client };
  #binary?: string;
  #faults = 0;
  #pause?: { until: number; fault: ShimFault };

  constructor(options: ShimOptions) {
    this.#options = options;
    options.signal.addEventListener('abort', () => this.reset(), { once: true });
  }

  async request(request: ClientRequest, timeoutMs: number): Promise<Answer> {
    const { signal, uptime, sp, env } = this.#options;
    signal.throwIfAborted();
    // The next agent gets the `sp` that is on disk now, so one that was started from another proves nothing.
    const binary = stampOf(lookAt(locate(sp) ?? sp));
    if (binary !== this.#binary) this.reset();
    this.#binary = binary;
    if (this.#pause && uptime() < this.#pause.until) return { kind: 'silent', fault: this.#pause.fault };

    // A new `sp` starts only once the last one is gone.
    await this.#session?.pipe.gone;
    signal.throwIfAborted();
    const open = this.#session?.pipe.fault === undefined ? this.#session : undefined;
    const { pipe, client } = open ?? {
      pipe: new ShimPipe(sp, env),
      client: new Client({ name: manifest.name, version: manifest.version }, { jsonSchemaValidator: noValidator }),
    };
    this.#session = { pipe, client };
    let connected = open !== undefined;
    const deadline = setTimeout(() => pipe.end(connected ? 'timeout' : 'no_handshake'), timeoutMs);
    const afterOurDeadline = { timeout: timeoutMs + 60_000 };
    try {
      if (!connected) {
        client.onerror = () => pipe.end('garbage');
        await client.connect(pipe, afterOurDeadline);
        connected = true;
      }
      const result = await client.request(request, anyResult, afterOurDeadline);
      this.#faults = 0;
      return { kind: 'result', result };
    } catch {
      // The SDK's errors quote the server's output, so they stop here.
      pipe.end('garbage');
      await pipe.gone;
      signal.throwIfAborted();
      return this.#fail(pipe.fault ?? 'garbage');
    } finally {
      clearTimeout(deadline);
    }
  }

  reset(): void {
    this.#session?.pipe.end('exited');
    this.#faults = 0;
    this.#pause = undefined;
  }

  #fail(fault: ShimFault): Answer {
    // The first fault costs no wait: killing `sp` is also how an unanswered approval card is withdrawn.
    if (++this.#faults > 1) {
      const wait = this.#options.backoffSeconds * 2 ** Math.min(this.#faults - 2, 2);
      this.#pause = { until: this.#options.uptime() + wait, fault };
    }
    return { kind: 'silent', fault };
  }
}
