import { type Kind, kindOf, type Span } from './spans.ts';

/** Milliseconds of each kind. */
export type Totals = Record<Kind, number>;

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
