import type { TimelineSegment } from '../model/record.ts';
import type { History } from '../record/history.ts';
import { TONES, type Tone, toneOf } from './html/html.ts';

/** A running `serve` stores its present segment more often than this. */
const UNSTORED_MS = 60_000;

/** A part of a period. In a `gap` the exporter was not running. */
export interface Span {
  from: number;
  to: number;
  checks: TimelineSegment['checks'] | 'gap';
}
export type SpanKind = Tone | 'asleep' | 'gap' | 'unused';

function kindOf({ checks }: Pick<Span, 'checks'>, check: string): SpanKind {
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

/** Milliseconds of each kind. */
export type Totals = Record<SpanKind, number>;

function nothing(): Totals {
  return {
    proved: 0,
    locked: 0,
    unproved: 0,
    configuration: 0,
    availability: 0,
    security: 0,
    asleep: 0,
    gap: 0,
    unused: 0,
  };
}

export function totalsOf(spans: Span[], check: string): Totals {
  const totals = nothing();
  for (const span of spans) totals[kindOf(span, check)] += span.to - span.from;
  return totals;
}

/** The totals between each of the `edges` and the next. */
export function columnsOf(spans: Span[], check: string, edges: number[]): Totals[] {
  let first = 0;
  return edges.slice(1).map((right, index) => {
    const [column, left = right] = [nothing(), edges[index]];
    while ((spans[first]?.to ?? right) <= left) first++;
    for (let next = first, span = spans[next]; span && span.from < right; span = spans[++next])
      column[kindOf(span, check)] += Math.min(span.to, right) - Math.max(span.from, left);
    return column;
  });
}

/** Nobody knows whether the Mac was awake in a gap, so a gap counts as awake and unproved. Stopping the exporter must not improve a share. */
export function sharesOf(totals: Totals): Record<'proved' | 'failing' | 'unproved' | 'awake', number> {
  const proved = totals.proved + totals.locked;
  const failing = totals.configuration + totals.availability + totals.security;
  const unproved = totals.unproved + totals.gap;
  return { proved, failing, unproved, awake: proved + failing + unproved };
}

/** Whether there is no share to give. Gaps, and the timeline of release 0.2.0, do not say what was in use. */
export function wasUnused(totals: Totals, inUseNow: boolean): boolean {
  const { proved, failing } = sharesOf(totals);
  return proved + failing === 0 && (!inUseNow || (totals.unused > 0 && totals.unproved === 0));
}

/** Reads 0% and 100% only when that is exact. */
export function percent(part: number, whole: number): string {
  if (part === 0) return '0%';
  if (part === whole) return '100%';
  const share = (100 * part) / whole;
  if (share < 0.01) return '<0.01%';
  return `${Math.min(share, 99.99).toFixed(2)}%`;
}

/** A failure, or a gap in which the exporter was not running. */
export interface Outage {
  from: number;
  to: number;
  /** Its length, less any sleep within it. */
  awakeMs: number;
  /** It had not ended when the spans did. */
  ongoing: boolean;
}

export interface FailedStretch extends Outage {
  /** Controls that fail alike and at the same times, as when the app is gone, share one failure. */
  controls: { check: string; alias?: string }[];
  state: string;
  tone: Tone;
}

/** Each stretch in which a check, or one of its canaries, failed in one way. A sleep does not end one. */
function stretchesOf(spans: Span[]): FailedStretch[] {
  const failures: FailedStretch[] = [];
  let open = new Map<string, FailedStretch>();
  for (const { from, to, checks } of spans) {
    if (checks === 'asleep') continue;
    const before = open;
    open = new Map();
    for (const [check, control] of Object.entries(checks === 'gap' ? {} : checks)) {
      if (control.proof !== 'failing') continue;
      const [state, tone] = [control.state, toneOf(control)];
      for (const alias of control.targets ?? [undefined]) {
        const key = JSON.stringify([check, alias, state, tone]);
        const failure = before.get(key) ?? {
          controls: [{ check, alias }],
          state,
          tone,
          from,
          to,
          awakeMs: 0,
          ongoing: false,
        };
        if (!before.has(key)) failures.push(failure);
        open.set(key, Object.assign(failure, { to, awakeMs: failure.awakeMs + to - from }));
      }
    }
  }
  for (const failure of open.values()) failure.ongoing = true;
  return failures;
}

const lastedUntil = (ms: number) => (outage: Outage) => outage.ongoing || outage.to > ms;

/** Those that had not ended by `sinceMs`, newest first. */
export function failuresOf(spans: Span[], sinceMs: number): FailedStretch[] {
  const shared = new Map<string, FailedStretch>();
  for (const failure of stretchesOf(spans).filter(lastedUntil(sinceMs))) {
    const key = [failure.from, failure.to, failure.state, failure.tone, failure.ongoing].join();
    shared.set(key, { ...failure, controls: [...(shared.get(key)?.controls ?? []), ...failure.controls] });
  }
  return [...shared.values()].sort((a, b) => b.from - a.from);
}

/** Those that had not ended by `sinceMs`, newest first. */
export function gapsOf(spans: Span[], sinceMs: number): Outage[] {
  const gaps: Outage[] = [];
  for (const span of spans) {
    if (span.checks !== 'gap') continue;
    const from = gaps.at(-1)?.to === span.from ? (gaps.pop() as Outage).from : span.from;
    gaps.push({ from, to: span.to, awakeMs: span.to - from, ongoing: span === spans.at(-1) });
  }
  return gaps.filter(lastedUntil(sinceMs)).reverse();
}
