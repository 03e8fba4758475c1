import { staleAfterSeconds } from '../src/assess/conditions.ts';
import { type CheckName, classOf, isCredentialed as lasts, statesOf } from '../src/checks/registry.ts';
import { DUE_REASONS, type SeverityClass } from '../src/model/states.ts';

const outdatesPasses = (reason: string) => reason !== 'never_run' && reason !== 'last_run_failed';

import { codeOf, isProof, NO_DATA_CODE, otherClasses } from './looks.ts';
import { LAST_SEEN, metric, ON_LAPTOP, perLaptop, type Reading } from './queries.ts';

/** For a laptop that does not state its own limit: that of a five-minute interval. */
const USUAL_STALE_AFTER = staleAfterSeconds({ unattended: { interval_seconds: 300 }, gateway: { timeout_seconds: 0 } });

/** A clause that keeps a check's pass only while the exporter would still stand by it. */
export function whileFresh(check: CheckName, { read, time }: Reading): string {
  if (lasts(check)) {
    const reasons = `reason=~"${DUE_REASONS.filter(outdatesPasses).join('|')}"`;
    return `unless ${ON_LAPTOP} ${read(metric('credentialed_run_due', reasons))} == 1`;
  }
  // The app is checked in every cycle, and the other results hold for as long as cycles go on.
  const lastCycle = perLaptop(read(metric('check_last_run_timestamp_seconds', 'check="app"')));
  const limit = `${perLaptop(read(metric('exporter_stale_after_seconds')))} or ${lastCycle} * 0 + ${USUAL_STALE_AFTER}`;
  return `and ${ON_LAPTOP} (${time} - ${lastCycle} < (${limit}))`;
}

/** Where a state and its class are read from: a check's series, or those of its canaries. */
interface Source {
  labels: string[];
  inState(state: string): string;
  inClass(severity: SeverityClass): string;
}

function code(check: CheckName, reading: Reading, { labels, inState, inClass }: Source): string {
  const same = `on (${['job', 'instance', ...labels].join(', ')})`;
  const term = (condition: string, code: number) => ({ code, expr: `${perLaptop(condition, ...labels)} * ${code}` });
  const terms = statesOf(check).flatMap((state) => {
    const severity = classOf(check, state);
    if (isProof(check, state)) {
      const fresh = `${inState(state)} ${whileFresh(check, reading)}`;
      return [
        term(fresh, codeOf(state, severity)),
        term(`${inState(state)} unless (${fresh})`, codeOf('stale', 'informational')),
      ];
    }
    const others = otherClasses(check, state);
    return [
      term([inState(state), ...others.map(inClass)].join(` unless ${same} `), codeOf(state, severity)),
      ...others.map((other) => term(`${inState(state)} and ${same} ${inClass(other)}`, codeOf(state, other))),
    ];
  });
  // `or` keeps the first match, which is the worst.
  return terms
    .toSorted((a, b) => b.code - a.code)
    .map(({ expr }) => expr)
    .join('\nor ');
}

/** The check's state as one code per laptop. Nothing when the laptop did not report. */
export function stateCode(check: CheckName, reading: Reading): string {
  return code(check, reading, {
    labels: [],
    inState: (state) => `${reading.read(metric('check_state', `check="${check}"`, `state="${state}"`))} == 1`,
    inClass: (name) => `${reading.read(metric('check_class', `check="${check}"`, `severity_class="${name}"`))} == 1`,
  });
}

/** The same for each canary of a channel. */
export function canaryCode(channel: CheckName, reading: Reading): string {
  return code(channel, reading, {
    labels: ['canary', 'channel'],
    inState: (state) => `${reading.read(metric('canary_state', `channel="${channel}"`, `state="${state}"`))} == 1`,
    inClass: (name) => reading.read(metric('canary_cause', `channel="${channel}"`, `severity_class="${name}"`)),
  });
}

/** Keeps a silent laptop on the panel, where it would otherwise vanish beside a green one. */
export function orNoData(expr: string): string {
  return `${expr}\nor ${LAST_SEEN} * 0 + ${NO_DATA_CODE}`;
}
