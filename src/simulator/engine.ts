import { setTimeout as delay } from 'node:timers/promises';
import { httpAction } from './http.ts';
import type { JournalWriter } from './journal.ts';
import type { Result, Settings, VaultStep } from './settings.ts';
import { sshAction } from './ssh.ts';

export interface Invocation {
  tool: string;
  args: Record<string, unknown>;
  /** The parent of `sp`, to which an approval belongs. */
  caller: number;
}

/** What really happened, for tests to hold the exporter against. */
export interface Truth {
  vault: 'locked' | 'ready' | 'quarantined';
  rows: number;
  /** Calls by tool name. */
  calls: Record<string, number>;
  performed: number;
  cardsRaised: number;
  cardsOpen: number;
}

const ACTIONS = ['http.request', 'ssh.exec'];
const denial = (code: string, reason: string): Result => ({
  ok: false,
  error_code: `SALLYPORT_${code}`,
  reason,
  decision: 'deny',
});

/** The gateway's decisions, in its order: vault, tool and host, approval, then the action between two rows. */
export class Engine {
  readonly #journal: JournalWriter;
  readonly #settings: () => Settings;
  readonly #approved = new Set<number>();
  readonly #truth: Omit<Truth, 'rows'> = { vault: 'locked', calls: {}, performed: 0, cardsRaised: 0, cardsOpen: 0 };
  #epoch = 0;
  #lastRace?: string;

  constructor(journal: JournalWriter, settings: () => Settings) {
    this.#journal = journal;
    this.#settings = settings;
  }

  get truth(): Truth {
    return { ...this.#truth, rows: this.#journal.tip.seq };
  }

  step(...steps: VaultStep[]): void {
    for (const step of steps) {
      this.#truth.vault = ({ lock: 'locked', unlock: 'ready', quarantine: 'quarantined' } as const)[step];
      this.#epoch++;
      this.#approved.clear();
      this.record();
    }
  }

  record(rows = 1): void {
    const { dropRows, delayRowsMs } = this.#settings().faults;
    if (dropRows) return;
    if (delayRowsMs) setTimeout(() => this.#journal.append(rows), delayRowsMs);
    else this.#journal.append(rows);
  }

  listTools(): object[] {
    const { keys, sshHosts } = this.#settings();
    const hosts = (names: object, some: string, none: string) => {
      const list = this.#truth.vault === 'ready' ? Object.keys(names).sort() : [];
      return list.length > 0 ? `${some}: ${list.join(', ')}.` : none;
    };
    return Object.entries({
      'http.request': `Simulated HTTP tool. ${hosts(keys, 'Bound credential hosts', 'No HTTP credentials are bound.')} It reaches loopback only.`,
      'ssh.exec': `Simulated SSH tool. ${hosts(sshHosts, 'Configured SSH hosts', 'No SSH hosts are configured.')}`,
      'sallyport.request_credential': 'Listed, but not simulated.',
    }).map(([name, description]) => ({ name, description, inputSchema: { type: 'object' } }));
  }

  /** `withdrawn` fires when the caller's `sp` goes away. */
  async invoke(call: Invocation, withdrawn: AbortSignal): Promise<Result> {
    this.#truth.calls[call.tool] = (this.#truth.calls[call.tool] ?? 0) + 1;
    const settings = this.#settings();
    const race = ACTIONS.includes(call.tool) ? this.#takeRace(settings) : undefined;
    this.step(...(race?.before ?? []));
    const result =
      (await this.#refusal(call, settings, withdrawn)) ?? (await this.#perform(call, settings, race?.during));
    this.record();
    this.step(...(race?.after ?? []));
    return result;
  }

  #takeRace({ faults: { race } }: Settings): Settings['faults']['race'] {
    const taken = JSON.stringify(race) === this.#lastRace;
    this.#lastRace = JSON.stringify(race);
    return taken ? undefined : race;
  }

  async #refusal(call: Invocation, settings: Settings, withdrawn: AbortSignal): Promise<Result | undefined> {
    const { vault } = this.#truth;
    if (vault === 'locked' && settings.faults.bypass && ACTIONS.includes(call.tool)) return undefined;
    if (vault !== 'ready') return denial(vault.toUpperCase(), `the simulated vault is ${vault}`);
    if (!ACTIONS.includes(call.tool)) return denial('UNKNOWN_TOOL', `there is no tool ${call.tool}`);
    if (call.tool === 'ssh.exec' && !settings.sshHosts[String(call.args.host)])
      return denial('UNKNOWN_HOST', `there is no host ${call.args.host}`);
    if (this.#approved.has(call.caller) && !settings.perCall) return undefined;

    this.#truth.cardsRaised++;
    if (settings.person === 'declines') return denial('DENIED', 'the simulated person declined');
    if (settings.person === 'away') {
      this.#truth.cardsOpen++;
      await delay(settings.cardLifetimeMs, undefined, { signal: withdrawn }).catch(() => {});
      this.#truth.cardsOpen--;
      return denial('ASK_TIMEOUT', 'the simulated person is away');
    }
    this.#approved.add(call.caller);
    return undefined;
  }

  async #perform({ tool, args }: Invocation, settings: Settings, during: VaultStep[] = []): Promise<Result> {
    const epoch = this.#epoch;
    this.record();
    this.#truth.performed++;
    if (settings.faults.actionDelayMs) await delay(settings.faults.actionDelayMs);
    const result =
      settings.faults.result ??
      (tool === 'http.request'
        ? await httpAction(String(args.method), new URL(String(args.url)), settings)
        : await sshAction(settings.sshHosts[String(args.host)] ?? {}, String(args.cmd), Number(args.timeout_s ?? 60)));
    this.step(...during);
    return this.#epoch === epoch
      ? { rule: 'simulated', decision: 'allow', ...result }
      : denial('LOCKED', 'the vault locked meanwhile');
  }
}
