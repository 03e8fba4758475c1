import { CAUSES, type CheckName } from '../checks/registry.ts';
import { severityOf } from '../checks/results.ts';
import type { Cause } from '../model/cause.ts';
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

export {
  CHECK_TITLES,
  CHECKS,
  type CheckName,
  classOf,
  INCIDENT_KINDS,
  INCIDENT_SUMMARIES,
  statesOf,
} from '../checks/registry.ts';

export interface ClassifiedCause extends Cause {
  name: string;
  severity: SeverityClass;
}

/** Every way in which a check can end, each with its class worked out. An unknown check has none. */
export function causesOf(check: string): ClassifiedCause[] {
  const causes: Partial<Record<string, Record<string, Cause>>> = CAUSES;
  return Object.entries(causes[check] ?? {}).map(([name, cause]) => ({
    ...cause,
    name,
    severity: severityOf(check as CheckName, name),
  }));
}
