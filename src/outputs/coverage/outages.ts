import { type Tone, toneOf } from '../html/badges.ts';
import type { Span } from './spans.ts';

/** A failure, or a gap in which the exporter was not running. */
export interface Outage {
  from: number;
  to: number;
  /** Its length, less any sleep within it. */
  awakeMs: number;
  /** It had not ended when the spans did. */
  ongoing: boolean;
}

export interface Failure extends Outage {
  /** Controls that fail alike and at the same times, as when the app is gone, share one failure. */
  controls: { check: string; alias?: string }[];
  state: string;
  tone: Tone;
}

/** Each stretch in which a check, or one of its canaries, failed in one way. A sleep does not end one. */
function stretchesOf(spans: Span[]): Failure[] {
  const failures: Failure[] = [];
  let open = new Map<string, Failure>();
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
export function failuresOf(spans: Span[], sinceMs: number): Failure[] {
  const shared = new Map<string, Failure>();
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
