import type { Alert, AlertClass } from '../../src/alerting/alert.ts';
import { ALERTS } from '../../src/alerting/table.ts';
import { ruleOf } from './alert-rule.ts';
import type { Group, Rule } from './promql.ts';
import { ACTIVE, LAST_REPORTS, MISSED, MISSED_INCIDENTS } from './reports.ts';

const KNOWN_TO_LAPTOP = (ALERTS as readonly Alert[]).filter(({ trigger }) => trigger.on !== 'server');

function pastGrace(alert: Alert): Rule {
  const expr = `max without (alert) (${ACTIVE}{alert="${alert.name}"}) >= ${alert.graceSeconds}`;
  return ruleOf(alert, { expr: alert.trigger.on === 'incident' ? `${expr} or ${MISSED}` : expr });
}

const ofClass = (...classes: AlertClass[]) =>
  KNOWN_TO_LAPTOP.filter((alert) => classes.includes(alert.class)).map(pastGrace);

export const LAPTOP_ALERTS: Group[] = [
  {
    name: 'agent-gateway-laptop',
    comment: "Each laptop's last report, and its security and availability alerts.",
    rules: [...LAST_REPORTS, ...MISSED_INCIDENTS, ...ofClass('security', 'availability')],
  },
  {
    name: 'agent-gateway-configuration',
    comment:
      'Its other alerts. They are apart, and so up to one evaluation later, since Mimir allows 20 rules in a group.',
    rules: ofClass('configuration', 'informational'),
  },
];
