import type { TimelineSegment } from '../../model/record.ts';
import { TONES, type Tone, toneOf } from './tone.ts';

/** A running `serve` stores its present segment more often than this. */
const UNSTORED_MS = 60_000;

/** A part of a period. In a `gap` the exporter was not running. */
export interface Span {
  from: number;
  to: number;
  checks: TimelineSegment['checks'] | 'gap';
}
export type Kind = Tone | 'asleep' | 'gap';

export function kindOf({ checks }: Pick<Span, 'checks'>, check: string): Kind {
  if (typeof checks === 'string') return checks;
  const found = checks[check];
  return found ? toneOf(found) : 'unproved';
}

/** After the clock is set back, two segments claim the same time. For each check the worse one counts. */
function worse(first: TimelineSegment['checks'], second: TimelineSegment['checks']): TimelineSegment['checks'] {
  if (first === 'asleep') return second;
  if (second === 'asleep') return first;
  const rank = (checks: typeof first, check: string) => TONES.indexOf(kindOf({ checks }, check) as Tone);
  return Object.fromEntries(
    Object.keys({ ...first, ...second }).map((check) => [
      check,
      (rank(second, check) > rank(first, check) ? second : first)[check] ?? {
        state: 'unknown',
        proof: 'unproved',
        severity: 'informational',
      },
    ]),
  );
}

/**
 * Covers each moment of a period exactly once, given segments in the order of their starts. The spans stop short of
 * `nowMs` by the seconds that a running `serve` has yet to store.
 */
export function spansOf(segments: TimelineSegment[], fromMs: number, nowMs: number): Span[] {
  const storedMs = segments.reduce((latest, { to }) => Math.max(latest, to), 0);
  const toMs = nowMs - storedMs < UNSTORED_MS ? Math.min(storedMs, nowMs) : nowMs;
  const spans: Span[] = [];
  let active: TimelineSegment[] = [];
  for (let from = fromMs, next = 0; from < toMs; ) {
    for (let segment = segments[next]; segment && segment.from <= from; segment = segments[++next])
      active.push(segment);
    active = active.filter((segment) => segment.to > from);
    const to = active.reduce((end, { to }) => Math.min(end, to), Math.min(toMs, segments[next]?.from ?? toMs));
    spans.push({ from, to, checks: active.length > 0 ? active.map(({ checks }) => checks).reduce(worse) : 'gap' });
    from = to;
  }
  return spans;
}
