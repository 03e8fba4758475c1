import { type Alert, fixedLabels } from '../../src/alerting/alert.ts';
import { type AlertName, alertNamed } from '../../src/alerting/table.ts';
import { templatesOf } from './messages.ts';
import type { Rule } from './promql.ts';

type Body = Pick<Rule, 'expr' | 'for' | 'comment'>;

export function ruleOf(alert: Alert, body: Body): Rule {
  const { alertname, ...labels } = fixedLabels(alert);
  const runbook_url = `docs/runbook.md#${alertname.toLowerCase()}`;
  return { alert: alertname, ...body, labels, annotations: { ...templatesOf(alert), runbook_url } };
}

export function alertRule(name: AlertName, body: (alert: Alert) => Body): Rule {
  const alert = alertNamed(name);
  return ruleOf(alert, body(alert));
}
