import { ACCEPT, type Causes, DOCTOR } from './cause.ts';

export const APP_CAUSES = {
  running: { state: 'ready', reason: 'the app is running' },
  launched: { state: 'ready', reason: 'the app was absent, was started and stayed up' },
  absent: { state: 'unavailable', reason: 'the app is not running', next: 'Open the app, or check gateway.app_name.' },
  launch_failed: {
    state: 'unavailable',
    reason: 'the app is not running, and the system could not start it',
    next: 'Open the app yourself, and check that gateway.app_name is the name of an installed app.',
  },
  did_not_stay_up: {
    state: 'unavailable',
    reason: 'the app was started and did not stay up',
    next: 'Open the app yourself, and look for a crash report in Console.',
  },
  launch_limit: {
    state: 'unavailable',
    reason: 'the app is not running, and was already started three times this hour',
    next: 'Open the app yourself, and look for a crash report in Console.',
  },
  lookup_failed: { state: 'unavailable', reason: 'the process lookup (pgrep) failed', next: DOCTOR },
} as const satisfies Causes<'app'>;

const RESTART = 'Quit and reopen the app. If that does not help, run `agent-gateway-exporter doctor`.';

export const MCP_CAUSES = {
  catalog: { state: 'ready', reason: 'the app listed its tools over MCP' },
  empty_catalog: {
    state: 'unavailable',
    reason: '`sp mcp` runs, but the app does not answer it',
    next: 'Open the app, and check that gateway.home is its home folder.',
  },
  cannot_start: { state: 'unavailable', reason: '`sp` could not be started', next: 'Check the path in gateway.sp.' },
  no_handshake: {
    state: 'unavailable',
    reason: '`sp mcp` did not answer the handshake',
    next: 'Update Sallyport to 0.8.15 or later.',
  },
  timeout: { state: 'unavailable', reason: '`sp mcp` did not answer in time', next: RESTART },
  exited: { state: 'unavailable', reason: '`sp mcp` exited before it answered', next: RESTART },
  garbage: { state: 'unavailable', reason: '`sp mcp` printed something that is not an MCP reply', next: DOCTOR },
  flood: { state: 'unavailable', reason: '`sp mcp` printed more than any reply needs', next: DOCTOR },
} as const satisfies Causes<'mcp'>;

export const VAULT_CAUSES = {
  unlocked: { state: 'ready', reason: 'the vault is unlocked' },
  locked: { state: 'locked', reason: 'the vault is locked and refuses calls' },
  denied: {
    state: 'denied-unexpectedly',
    reason: 'the vault is unlocked, but the gateway refused the last canary action',
    next: "Find the refusal in the gateway's Activity feed, mend its cause, and run `agent-gateway-exporter check --credentialed`.",
  },
  unreachable: {
    state: 'unavailable',
    reason: 'the gateway cannot be reached',
    next: 'Mend the app and the MCP path first.',
  },
  no_answer: { state: 'unavailable', reason: 'the gateway did not answer the vault probe', next: RESTART },
  unexpected_answer: {
    state: 'unavailable',
    reason: 'the answer to the vault probe was not one that this exporter knows',
    next: 'Update the exporter, then run `agent-gateway-exporter doctor`.',
  },
  no_refusal: {
    state: 'unavailable',
    reason: 'the vault says that it is locked, but a real action did not get the locked refusal',
    next: "Look up the action in the gateway's Activity feed, and quit and reopen the app.",
  },
  quarantined: {
    state: 'quarantined',
    incident: 'vault_quarantined',
    reason: 'the gateway found its vault data changed and quarantined it',
    next: `Review the warning in the app. When you know who changed the data, ${ACCEPT}`,
  },
  bypassed: {
    state: 'bypassed',
    incident: 'vault_bypassed',
    reason: 'the gateway admitted an action while its vault was locked',
    next: `Quit the app, stop your agents and rotate the stored credentials. After the review, ${ACCEPT}`,
  },
} as const satisfies Causes<'vault'>;
