import type { Stage } from '../states.ts';
import { ACCEPT, type Causes, DOCTOR } from './cause.ts';

const AGAIN = 'run `agent-gateway-exporter check --credentialed`.';
const FEED = "Look up the action in the gateway's Activity feed.";

function failed(stage: Stage, reason: string, next: string) {
  return { state: 'failed', stage, reason, next } as const;
}

function canaryCauses(name: string) {
  return {
    receipt: { state: 'ok', reason: `the ${name} returned a valid receipt` },
    not_configured: { state: 'skipped', severity: 'none', reason: `no ${name} is configured` },
    other_lane: { state: 'skipped', severity: 'none', reason: `the ${name} runs only in the credentialed lane` },
    vault_locked: {
      state: 'skipped',
      reason: 'the canaries need an unlocked vault',
      next: `Unlock the vault and ${AGAIN}`,
    },
    gateway_not_ready: { state: 'skipped', reason: 'the gateway is not ready for actions' },
    slept: { state: 'skipped', reason: 'the host slept during the action', next: `Unlock the vault and ${AGAIN}` },
    not_asked: { state: 'skipped', reason: 'a scheduled run does not ask twice for approval' },
    unanswered: {
      state: 'not-approved',
      reason: `nobody approved the ${name} action`,
      next: `Be ready to approve the card in the app, and ${AGAIN}`,
    },
    target_changed: {
      state: 'review-required',
      reason: `the target of the ${name} is not the one that was pinned`,
      next: `If you meant to change it, ${ACCEPT}`,
    },
    pins_damaged: {
      state: 'review-required',
      reason: 'the file of pinned targets is damaged or gone',
      next: `Check the targets in the config, then ${ACCEPT}`,
    },
    mcp: failed('mcp', `the MCP path failed during the ${name} action`, DOCTOR),
    no_approver: failed('approval', 'the gateway had no way to ask for approval', `Reopen the app and ${AGAIN}`),
    declined: failed(
      'gateway_denied',
      `the ${name} action was declined on its approval card`,
      `If that was a slip, ${AGAIN}`,
    ),
    blocked: failed(
      'gateway_denied',
      `the gateway's network guard blocked the ${name}`,
      "A private address needs a key bound to its host. Check the key's bound hosts in the app.",
    ),
    unknown_host: failed(
      'gateway_denied',
      `the gateway has no host under the alias of the ${name}`,
      "Give target_alias the name that the host has in the app's SSH hosts.",
    ),
    refused: failed('gateway_denied', `the gateway refused the ${name} action with the vault unlocked`, FEED),
    gateway_error: failed('gateway_error', `the gateway failed during the ${name} action, which may have run`, FEED),
    dns: failed(
      'dns',
      `the host name of the ${name} did not resolve`,
      "Check the name, its DNS record and this Mac's network or VPN.",
    ),
    connect: failed(
      'connect',
      `the ${name} did not accept a connection`,
      'Check that the service runs, and that its port is open to this Mac.',
    ),
    tls: failed(
      'tls',
      `TLS to the ${name} failed`,
      "Check the certificate's name, dates and issuer, and that the URL is https.",
    ),
    timeout: failed(
      'timeout',
      `the ${name} did not answer in time`,
      "Check the canary host's load and the network path to it.",
    ),
    transport: failed('transport', `the gateway could not reach the ${name}, for a cause that it did not name`, FEED),
    auth: failed(
      'auth',
      `the ${name} refused the key`,
      "Check the user and key of the host in the app against the account's authorized_keys line.",
    ),
    host_key: {
      ...failed(
        'host_key',
        `the host key of the ${name} is not the one that the gateway trusts`,
        `Compare the fingerprint on the server's own console with the one in the app. When you can explain it, ${ACCEPT}`,
      ),
      incident: 'ssh_host_key',
    },
    wrong_reply: failed(
      'response_schema',
      `the reply is not that of the ${name}`,
      'Check that the target is the canary and no proxy or portal page, and that expected_check matches it.',
    ),
  } as const satisfies Causes<'http'>;
}

export const HTTP_CAUSES = {
  ...canaryCauses('HTTP canary'),
  redirect: failed(
    'redirect',
    'the HTTP canary answered with a redirect or from another URL',
    "Put the canary's final URL in the config, and take any login page or redirect out of its way.",
  ),
  credential_refused: {
    ...failed(
      'upstream_response',
      'the HTTP canary refused the credential',
      "Check in the app that the canary key is bound to this host, then read the refusal reason in the canary's log. Keep the secret out of any shell.",
    ),
    severity: 'configuration',
  },
  client_error: {
    ...failed(
      'upstream_response',
      'the HTTP canary rejected the request',
      "Check the URL's path, and that any proxy passes POST on.",
    ),
    severity: 'configuration',
  },
  wrong_status: failed(
    'upstream_response',
    'the HTTP canary answered with an error or an unexpected status',
    'Read the logs of the canary and of any proxy in front of it.',
  ),
} as const satisfies Causes<'http'>;

const REFENCE = `Restore the set-up that \`agent-gateway-exporter canary ssh\` prints, replace the key, and ${ACCEPT}`;

export const SSH_CAUSES = {
  ...canaryCauses('SSH canary'),
  exit_status: failed(
    'upstream_response',
    "the SSH canary's forced command failed",
    "Check on the canary host that the command exists, can write its log, and that the account's shell can run it.",
  ),
  command_ran: {
    state: 'unfenced',
    incident: 'ssh_unfenced',
    reason: 'the SSH canary account ran a command of our choosing',
    next: REFENCE,
  },
  fence_open: {
    state: 'unfenced',
    incident: 'ssh_unfenced',
    reason: 'the SSH canary reports that its key has lost a restriction',
    next: REFENCE,
  },
} as const satisfies Causes<'ssh'>;
