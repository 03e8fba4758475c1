import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Without an address, the host is simulated too, and needs no sshd. */
export interface SshHost {
  address?: string;
  port?: number;
  user?: string;
  identityFile?: string;
  knownHostsFile?: string;
}

export type VaultStep = 'lock' | 'unlock' | 'quarantine';

/** The gateway's answer to a call. */
export interface Result {
  ok: boolean;
  output?: Record<string, unknown>;
  error_code?: string;
  reason?: string;
  rule?: string;
  decision?: string;
}

export interface Faults {
  shim?:
    | 'no_handshake'
    | 'hang'
    | 'hang_on_action'
    | 'crash'
    | 'crash_on_action'
    | 'flood'
    | 'chatter'
    | 'garbage'
    | 'rpc_error';
  /** What a faulty shim prints, on stderr as well. */
  noise?: string;
  /** A locked vault lets actions through. */
  bypass?: boolean;
  dropRows?: boolean;
  delayRowsMs?: number;
  /** How long an admitted action takes before it runs. */
  actionDelayMs?: number;
  /** Stands in for the result of an admitted action. */
  result?: Result;
  /** What happens to the vault around the next action, once. */
  race?: { before?: VaultStep[]; during?: VaultStep[]; after?: VaultStep[] };
}

/** What a person would have set up in the app. It is read anew for each request. */
export interface Settings {
  appName: string;
  /** Host name to bearer token. */
  keys: Record<string, string>;
  sshHosts: Record<string, SshHost>;
  /** The certificate authority that HTTPS targets must chain to, in place of the system's. */
  ca?: string;
  /** What the person does with an approval card. */
  person: 'approves' | 'declines' | 'away';
  perCall: boolean;
  cardLifetimeMs: number;
  httpDeadlineMs: number;
  faults: Faults;
}

export function defaultSettings(appName: string): Settings {
  return {
    appName,
    keys: {},
    sshHosts: {},
    person: 'approves',
    perCall: false,
    cardLifetimeMs: 120_000,
    httpDeadlineMs: 30_000,
    faults: {},
  };
}

export function readSettings(folder: string): Settings {
  return JSON.parse(readFileSync(join(folder, 'settings.json'), 'utf8')) as Settings;
}

export function writeSettings(folder: string, settings: Settings): void {
  writeFileSync(join(folder, 'settings.new'), JSON.stringify(settings), { mode: 0o600 });
  renameSync(join(folder, 'settings.new'), join(folder, 'settings.json'));
}
