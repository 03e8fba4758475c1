/** One assumption, tested. */
export interface Diagnosis {
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
  fix?: string;
  /** A path, which stays out of the JSON. No other field may hold one. */
  where?: string;
  /** The name of a canary or an upstream server, which also stays out of the JSON. */
  alias?: string;
}

/** By the name of the assumption, which may be tested once for each of several things. */
export type Diagnoses = Record<string, Diagnosis | Diagnosis[]>;

export const pass = (detail: string): Diagnosis => ({ status: 'ok', detail });
export const skip = (detail: string): Diagnosis => ({ status: 'skipped', detail });
export const warn = (detail: string, fix?: string, where?: string): Diagnosis => ({
  status: 'warning',
  detail,
  fix,
  where,
});
export const fail = (detail: string, fix?: string, where?: string): Diagnosis => ({
  status: 'failed',
  detail,
  fix,
  where,
});
