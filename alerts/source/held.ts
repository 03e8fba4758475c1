import type { Alert } from '../../src/alerting/alert.ts';
import { LAPTOP, lines, REPORTING, type Rule } from './promql.ts';
import { LAST_SEEN } from './reports.ts';

const HELD = 'agent_gateway:alert:held';
const FIRING = 'ALERTS{alertname=~"AgentGateway(AuditRolledBack|RecordReplaced|ExporterDown)", alertstate="firing"}';

/** Keeps one of the server's own alerts firing until its laptop reports again. */
export function orHeld({ name }: Alert): string {
  return `or ${LAPTOP} last_over_time(${HELD}{alertname="${name}"}[1d]) == 1 unless ${LAPTOP} ${REPORTING}`;
}

export const HELD_RULE: Rule = {
  comment: lines(
    "1 while one of the server's own alerts fires, and 0 once its laptop has reported without it.",
    'The age limit is for vmalert, which writes no stale marker when an alert ends.',
  ),
  record: HELD,
  expr: lines(
    'group without (alertstate, alertgroup, severity, severity_class) (',
    `  ${FIRING} and ${LAPTOP} ${LAST_SEEN}`,
    `  unless (time() - timestamp(${FIRING}) > 150 and ${LAPTOP} ${REPORTING}))`,
    `or 0 * (last_over_time(${HELD}[1d]) == 1) and ${LAPTOP} time() - ${LAST_SEEN} < 660`,
  ),
};
