import type { SeverityClass, Stage } from './states.ts';

/** A check's states, each with its severity class. */
export type States = Record<string, SeverityClass>;

/** One way for a check to end. All words that a person reads about a result come from here, never from the gateway. */
export interface Cause<State extends string = string> {
  state: State | 'unknown';
  reason: string;
  /** What to do. Every failing cause has one. */
  next?: string;
  stage?: Stage;
  /** Only where it differs from the class of the stage or state. */
  severity?: SeverityClass;
  /** The kind of incident that it opens. */
  incident?: string;
  /** While an incident of this kind is open, the finding joins that one. */
  joins?: string;
  /** Nothing was measured. */
  notRun?: true;
  /** Measured, but too little to mend an earlier failure. */
  inconclusive?: true;
  /** Another result of the same class explains a run better. */
  secondary?: true;
}

export type Causes<S extends States> = Record<string, Cause<keyof S & string>>;

/** Nothing was measured, and another result says why. */
export const skipped = (reason: string) => ({ state: 'skipped', notRun: true, secondary: true, reason }) as const;

export const DOCTOR = 'Run `agent-gateway-exporter doctor`.';
export const ACCEPT = 'run `agent-gateway-exporter accept`.';
export const RESTART = 'Quit and reopen the app. If that does not help, run `agent-gateway-exporter doctor`.';
