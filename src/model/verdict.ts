import { AUDIT_CAUSES, EVENT_CAUSES } from './causes/audit.ts';
import { HTTP_CAUSES, SSH_CAUSES } from './causes/canary.ts';
import type { Cause } from './causes/cause.ts';
import { APP_CAUSES, MCP_CAUSES, VAULT_CAUSES } from './causes/gateway.ts';
import type { CheckRecord, Evidence } from './record.ts';
import { type CheckName, classOf, isCanary, STAGE_TABLE } from './states.ts';

export const CAUSES = {
  app: APP_CAUSES,
  mcp: MCP_CAUSES,
  vault: VAULT_CAUSES,
  http: HTTP_CAUSES,
  ssh: SSH_CAUSES,
  audit: AUDIT_CAUSES,
  audit_event: EVENT_CAUSES,
} as const;

export type CauseOf<C extends CheckName> = C extends unknown ? keyof (typeof CAUSES)[C] & string : never;

/** What a check concludes. The cause decides the state, the class, the words and any incident. */
export interface Verdict<C extends CheckName> {
  cause: CauseOf<C>;
  evidence?: Evidence;
}

export function causeOf<C extends CheckName>(check: C, cause: CauseOf<C>): Cause {
  return (CAUSES[check] as Record<string, Cause>)[cause] as Cause;
}

export function toRecord<C extends CheckName>(
  check: C,
  verdict: Verdict<C>,
  startedMs: number,
  durationMs: number,
): CheckRecord {
  const { state, stage, severity, reason, next } = causeOf(check, verdict.cause);
  return {
    check: isCanary(check) ? `${check}_canary` : check,
    outcome: state,
    stage,
    ...(check === 'http' && { request_id: null }),
    ...verdict.evidence,
    severity_class: severity ?? (stage ? STAGE_TABLE[stage] : classOf(check, state)),
    cause: verdict.cause,
    reason,
    next_step: next,
    time: new Date(startedMs).toISOString(),
    duration_seconds: Math.round(durationMs) / 1000,
    secret_material: 'redacted',
  };
}
