import { alertRule } from './alert-rule.ts';
import { HELD_RULE, orHeld } from './held.ts';
import { type Group, LAPTOP, lines, metric, type Rule } from './promql.ts';
import { OPENED_AT, SEEN_AT } from './reports.ts';

const HEAD = metric('audit_head_sequence');
const BASELINE = metric('audit_baseline_accepted_timestamp_seconds');
const POSITION = 'agent_gateway:audit:position';
const FELL_FROM = 'agent_gateway:audit:fell_from';

const ROLLBACK: Rule[] = [
  {
    comment: lines(
      'The head, plus a million for each second in the time of the accepted baseline. Rows and new baselines raise it,',
      'so it falls only in a rollback. Pushed samples linger, so both parts must come from the newest scrape.',
    ),
    record: POSITION,
    expr: lines(
      'max by (job, instance) (',
      `  (${HEAD} + 1e6 * floor(${BASELINE}) or ${HEAD})`,
      `  and timestamp(${HEAD}) == ${LAPTOP} group_left ()`,
      `    max by (job, instance) (timestamp(${BASELINE}) or timestamp(${HEAD}))`,
      ')',
    ),
  },
  {
    comment:
      'The last line sees a fall inside a late backlog, or one that the journal outgrew between two evaluations.',
    record: FELL_FROM,
    expr: lines(
      `max_over_time(${POSITION}[1d]) > ${POSITION}`,
      `or max_over_time(${POSITION}:hourly[30d]) > ${POSITION}`,
      `or ${POSITION} and ${LAPTOP} (resets(${HEAD}[1d]) > 0 unless delta(${BASELINE}[1d]) > 0)`,
    ),
  },
  alertRule('AgentGatewayAuditRolledBack', (alert) => {
    const baseline = `last_over_time(${BASELINE}[5m])`;
    return {
      comment: 'Fires until a person accepts a newer baseline.',
      expr: lines(
        `1e6 * floor(${baseline} or 0 * last_over_time(${HEAD}[5m]))`,
        `  < ${LAPTOP} group_left () max_over_time(${FELL_FROM}[30d])`,
        orHeld(alert),
      ),
    };
  }),
];

const CREATED = metric('exporter_record_created_timestamp_seconds');
const FIRST_CREATED = 'agent_gateway:record:first_created_at';
const CREATED_LATELY = `min by (job, instance) (min_over_time(${CREATED}[2h]))`;

const REPLACEMENT: Rule[] = [
  {
    record: FIRST_CREATED,
    expr: `min_over_time(agent_gateway:record:created_at:hourly[30d]) or ${CREATED_LATELY}`,
  },
  alertRule('AgentGatewayRecordReplaced', (alert) => ({
    comment: 'Fires until a person accepts a baseline in the new record.',
    expr: lines(
      `last_over_time(${CREATED}[5m]) > ${LAPTOP} group_left () ${FIRST_CREATED}`,
      `  unless last_over_time(${BASELINE}[5m]) >= last_over_time(${CREATED}[5m])`,
      orHeld(alert),
    ),
  })),
];

export const WITNESS_ALERTS: Group = {
  name: 'agent-gateway-witness',
  comment: 'What a laptop cannot see in itself once its journal and its record went back together.',
  rules: [...ROLLBACK, ...REPLACEMENT, HELD_RULE],
};

const hourly = (name: string, expr: string): Rule => ({ record: `${name}:hourly`, expr });

export const HOURLY: Group = {
  name: 'agent-gateway-hourly',
  comment: 'One sample an hour, so that a month of a large fleet is quick to read.',
  interval: '1h',
  rules: [
    hourly(SEEN_AT, `max_over_time(${SEEN_AT}[2h])`),
    hourly(OPENED_AT, `max_over_time(${OPENED_AT}[2h])`),
    hourly(POSITION, `max_over_time(${POSITION}[1d])`),
    hourly('agent_gateway:record:created_at', CREATED_LATELY),
  ],
};
