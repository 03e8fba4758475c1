import { isFailing, type SeverityClass } from '../model/states.ts';
import type { Alert, ExporterFact, Trigger } from './alert.ts';
import { ALERTS, type AlertName } from './table.ts';

const TABLE: readonly Alert[] = ALERTS;

export function alertNamed(name: AlertName | (string & {})): Alert {
  return TABLE.find((alert) => alert.name === name) as Alert;
}

export function alertForFact(fact: ExporterFact): Alert {
  return TABLE.find(({ trigger }) => trigger.on === 'exporter' && trigger.fact === fact) as Alert;
}

/**
 * The alert for the result of a check or of one canary, if the result is a failure.
 * For class security that is the breach, which stays silent while any incident is open.
 */
export function alertForResult(check: string, state: string, severity: SeverityClass): Alert | undefined {
  if (!isFailing(severity)) return undefined;
  const find = (matches: (trigger: Trigger) => boolean) =>
    TABLE.find((alert) => alert.class === severity && matches(alert.trigger));
  const named = find(
    (trigger) =>
      (trigger.on === 'canary' && trigger.state === state) || (trigger.on === 'check' && trigger.check === check),
  );
  return named ?? find(({ on }) => on === 'other_check' || on === 'breach');
}
