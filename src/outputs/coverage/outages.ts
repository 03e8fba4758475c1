import { kindOf, type Span } from './spans.ts';
import { isFailure, type Tone } from './tone.ts';

export interface Period {
  from: number;
  to: number;
  /** Its length, less any sleep within it. */
  awakeMs: number;
  /** It had not ended when the spans did. */
  ongoing: boolean;
}

export interface Failure extends Period {
  /** Checks that fail alike and at the same times, as when the app is gone, share one failure. */
  checks: string[];
  state: string;
  tone: Tone;
}

/** The periods in which a check failed in one way, oldest first. A sleep does not end one. */
function failuresOfCheck(spans: Span[], check: string): Failure[] {
  const failures: Failure[] = [];
  let open: Failure | undefined;
  for (const span of spans) {
    const { from, to, checks } = span;
    if (checks === 'asleep') continue;
    const tone = kindOf(span, check) as Tone;
    const state = checks !== 'gap' && isFailure(tone) ? checks[check]?.state : undefined;
    if (open && (open.state !== state || open.tone !== tone)) {
      open.ongoing = false;
      open = undefined;
    }
    if (state === undefined) continue;
    if (!open) {
      open = { checks: [check], state, tone, from, to, awakeMs: 0, ongoing: true };
      failures.push(open);
    }
    open.to = to;
    open.awakeMs += to - from;
  }
  return failures;
}

/** Newest first. */
export function failuresOf(spans: Span[], checks: string[]): Failure[] {
  const shared = new Map<string, Failure>();
  for (const failure of checks.flatMap((check) => failuresOfCheck(spans, check))) {
    const key = [failure.from, failure.to, failure.state, failure.tone].join();
    shared.set(key, { ...failure, checks: [...(shared.get(key)?.checks ?? []), ...failure.checks] });
  }
  return [...shared.values()].sort((a, b) => b.from - a.from);
}

/** The periods in which the exporter was not running, newest first. */
export function gapsOf(spans: Span[]): Period[] {
  const gaps: Period[] = [];
  for (const span of spans) {
    if (span.checks !== 'gap') continue;
    const from = gaps.at(-1)?.to === span.from ? (gaps.pop() as Period).from : span.from;
    gaps.push({ from, to: span.to, awakeMs: span.to - from, ongoing: span === spans.at(-1) });
  }
  return gaps.reverse();
}
