import type { CheckName, IncidentKind, SeverityClass, Stage, State } from '../states.ts';

/** One way for a check to end. All words that a person reads about a result come from here, never from the gateway. */
export interface Cause<C extends CheckName = CheckName> {
  state: State<C>;
  reason: string;
  /** What to do. Every failing cause has one. */
  next?: string;
  stage?: Stage;
  /** Only where it differs from the class of the stage or state. */
  severity?: SeverityClass;
  incident?: IncidentKind;
}

export type Causes<C extends CheckName> = Record<string, Cause<C>>;

export const DOCTOR = 'Run `agent-gateway-exporter doctor`.';
export const ACCEPT = 'run `agent-gateway-exporter accept`.';
