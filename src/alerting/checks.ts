import { CAUSES, type CheckName } from '../checks/registry.ts';
import { severityOf } from '../checks/results.ts';
import type { Cause } from '../model/cause.ts';
import type { SeverityClass } from '../model/states.ts';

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
