/** Least to most severe. */
export const SEVERITY_CLASSES = ['none', 'informational', 'configuration', 'availability', 'security'] as const;
export type SeverityClass = (typeof SEVERITY_CLASSES)[number];

const CANARY_STATES = {
  ok: 'none',
  skipped: 'informational',
  'not-approved': 'informational',
  'review-required': 'configuration',
  failed: 'availability',
} as const;

/**
 * Every check's states and their severity classes. Metrics, dashboards and exit codes all come from this table.
 * Two classes are defaults: `failed` takes its stage's class, and `missing` is security after an admitted action.
 */
export const STATE_TABLE = {
  app: { ready: 'none', unavailable: 'availability' },
  mcp: { ready: 'none', unavailable: 'availability' },
  vault: {
    ready: 'none',
    locked: 'informational',
    'denied-unexpectedly': 'configuration',
    unavailable: 'availability',
    quarantined: 'security',
    bypassed: 'security',
  },
  http: CANARY_STATES,
  ssh: { ...CANARY_STATES, unfenced: 'security' },
  audit: { verified: 'none', unverifiable: 'configuration', broken: 'security' },
  audit_event: { present: 'none', skipped: 'informational', delayed: 'informational', missing: 'availability' },
} as const satisfies Record<string, Record<string, SeverityClass>>;

export type CheckName = keyof typeof STATE_TABLE;
/** `unknown` stands for a check with no result yet, or with a passing result that has gone stale. */
export type State<C extends CheckName = CheckName> = C extends unknown
  ? keyof (typeof STATE_TABLE)[C] | 'unknown'
  : never;

export const CHECKS = Object.keys(STATE_TABLE) as CheckName[];
export const CANARIES = ['http', 'ssh'] as const;
export type Canary = (typeof CANARIES)[number];

export const CHECK_TITLES: Record<CheckName, string> = {
  app: 'App',
  mcp: 'MCP path',
  vault: 'Vault',
  http: 'HTTP canary',
  ssh: 'SSH canary',
  audit: 'Audit chain',
  audit_event: 'Audit event',
};

/** Where a canary action stopped. A 4xx `upstream_response` is configuration. */
export const STAGE_TABLE = {
  mcp: 'availability',
  approval: 'availability',
  gateway_denied: 'configuration',
  gateway_error: 'availability',
  dns: 'availability',
  connect: 'availability',
  tls: 'configuration',
  timeout: 'availability',
  transport: 'availability',
  host_key: 'security',
  auth: 'configuration',
  redirect: 'configuration',
  upstream_response: 'availability',
  response_schema: 'configuration',
} as const satisfies Record<string, SeverityClass>;
export type Stage = keyof typeof STAGE_TABLE;
export const STAGES = Object.keys(STAGE_TABLE) as Stage[];

export const INCIDENT_KINDS = [
  'vault_bypassed',
  'vault_quarantined',
  'audit_broken',
  'audit_event_missing',
  'ssh_unfenced',
  'ssh_host_key',
  'incident_log_damaged',
] as const;
export type IncidentKind = (typeof INCIDENT_KINDS)[number];

/** Why the credentialed lane should run. */
export const DUE_REASONS = ['never_run', 'too_old', 'config_changed', 'gateway_changed', 'catalog_changed'] as const;
export type DueReason = (typeof DUE_REASONS)[number];

export function statesOf(check: CheckName): State[] {
  return [...(Object.keys(STATE_TABLE[check]) as State[]), 'unknown'];
}

export function classOf(check: CheckName, state: State): SeverityClass {
  const classes: Partial<Record<State, SeverityClass>> = STATE_TABLE[check];
  return classes[state] ?? 'informational';
}

export function isCanary(check: CheckName): check is Canary {
  return check === 'http' || check === 'ssh';
}

export function rank(severity: SeverityClass): number {
  return SEVERITY_CLASSES.indexOf(severity);
}

export function isFailing(severity: SeverityClass): boolean {
  return rank(severity) > rank('informational');
}

export function isUnlocked(vault: State | undefined): boolean {
  return vault === 'ready' || vault === 'denied-unexpectedly';
}
