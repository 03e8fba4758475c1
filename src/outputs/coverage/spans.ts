import type { TimelineSegment } from '../../model/record.ts';
import type { History } from '../../record/history.ts';
import { TONES, type Tone, toneOf } from '../html/badges.ts';

/** A running `serve` stores its present segment more often than this. */
const UNSTORED_MS = 60_000;

/** A part of a period. In a `gap` the exporter was not running. */
export interface Span {
  from: number;
  to: number;
  checks: TimelineSegment['checks'] | 'gap';
}
export type Kind = Tone | 'asleep' | 'gap' | 'unused';

export function kindOf({ checks }: Pick<Span, 'checks'>, check: string): Kind {
  if (typeof checks === 'string') return checks;
  const found = checks[check];
  return found ? toneOf(found) : 'unused';
}

/** After the clock is set back, two segments claim the same time. For each check the worse one counts. */
function worse(first: TimelineSegment['checks'], second: TimelineSegment['checks']): TimelineSegment['checks'] {
  if (first === 'asleep') return second;
  if (second === 'asleep') return first;
  const rank = (checks: typeof first, check: string) => TONES.indexOf(kindOf({ checks }, check) as Tone);
  const worseInSecond = Object.entries(second).filter(([check]) => rank(second, check) > rank(first, check));
  return { ...first, ...Object.fromEntries(worseInSecond) };
}

/** Covers each moment of a period exactly once, given segments in the order of their starts. */
export function spansOf(segments: TimelineSegment[], fromMs: number, toMs: number): Span[] {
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
  // A state that has only just begun has no length yet, but it ends the one before it.
  const last = segments.at(-1);
  return last?.from === toMs ? [...spans, { ...last, to: toMs }] : spans;
}

/** The segments before a period, back to where each outage that runs into it began. */
function leadUp(history: History, fromMs: number): TimelineSegment[] {
  const segments: TimelineSegment[] = [];
  let failing: string[] | undefined;
  for (const segment of history.timelineBefore(fromMs)) {
    const { checks } = segment;
    segments.push(segment);
    if (checks === 'asleep') continue;
    failing = (failing ?? Object.keys(checks)).filter((check) => checks[check]?.proof === 'failing');
    if (failing.length === 0) break;
  }
  return segments;
}

export interface Coverage {
  /** The period, exactly. */
  spans: Span[];
  /** The same from further back, so that an outage has its true start. */
  withLeadUp: Span[];
}

/**
 * `serve` stores the present segment at each change, and otherwise only now and then. It knows itself that the segment
 * still holds, so `inServe` that runs to the end. For any other reader the period stops short by those seconds.
 */
export function coverageOf(history: History, fromMs: number, toMs: number, inServe = false): Coverage {
  const segments = [...leadUp(history, fromMs), ...history.timeline(fromMs)].sort((a, b) => a.from - b.from);
  const storedMs = segments.reduce((latest, { to }) => Math.max(latest, to), 0);
  const unstored = storedMs < toMs && toMs - storedMs < UNSTORED_MS;
  const present = segments.at(-1);
  if (unstored && inServe && present) segments.push({ ...present, from: storedMs, to: toMs });
  const endMs = unstored && !inServe ? storedMs : toMs;
  const from = (startMs: number) => spansOf(segments, startMs, endMs);
  return { spans: from(fromMs), withLeadUp: from(Math.min(fromMs, segments[0]?.from ?? fromMs)) };
}
