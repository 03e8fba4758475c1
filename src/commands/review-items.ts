import { JOURNAL_RECOVERY } from '../checks/audit/causes.ts';
import { titleOf } from '../checks/registry.ts';
import { UsageError } from '../model/errors.ts';
import type { Incident } from '../model/incident.ts';
import { acceptable, type Review, type TargetChange } from '../runner/review.ts';
import { describeResult, incidentLine } from './text.ts';

/** One thing that a person can say yes to, with the names by which `accept` takes it. */
export interface Item {
  names: string[];
  label: string;
  incident?: Incident;
  target?: TargetChange;
  /** Whether a yes trusts the journal as it is now. */
  baseline?: boolean;
}

const JOURNAL = 'journal';

const CHANGES = {
  config: 'its alias, URL or call in the config has changed',
  peer: 'another address or host key answered',
  pins_damaged: 'its pin was lost',
};

export function itemsOf(review: Review): Item[] {
  const rebased = review.journal.kind === 'new_baseline';
  const incidents = acceptable(review).map((incident): Item => {
    const baseline = rebased && incident.kind === 'audit_broken';
    const label = `incident ${incident.id} (${incident.kind})${baseline ? ', and trust the journal as it is now' : ''}`;
    return { names: [incident.id], label, incident, baseline };
  });
  const targets = review.targets.map((target): Item => {
    const { channel, target_alias } = target.target;
    return {
      names: [target_alias, `${channel}:${target_alias}`],
      label: `the ${titleOf(channel)} ${target_alias}`,
      target,
    };
  });
  const journal = { names: [JOURNAL], label: 'the journal as it is now', baseline: true };
  return [...incidents, ...targets, ...(rebased && !incidents.some(({ baseline }) => baseline) ? [journal] : [])];
}

/** What trusting the journal adds to the items that are already named. */
function journalItems(items: Item[], named: Item[]): Item[] {
  const baselines = items.filter(({ baseline }) => baseline);
  if (baselines.some((item) => named.includes(item))) return [];
  const ids = baselines.flatMap(({ incident }) => incident?.id ?? []);
  if (ids.length === 0) return baselines;
  throw new UsageError(`the journal is accepted with its incident; name ${ids.join(', ')}. Nothing was accepted`);
}

/** The items with these names. One name that fits none, or several, stops the whole acceptance. */
export function namedItems(review: Review, names: string[], newBaseline = false): Item[] {
  const items = itemsOf(review);
  let withJournal = newBaseline;
  const named = names.flatMap((name, index) => {
    const found = items.filter((item) => item.names.includes(name));
    if (found.length === 1) return found;
    if (found.length > 1)
      throw new UsageError(
        `name ${index + 1} fits more than one item; write ${found.map((item) => item.names.at(-1)).join(' or ')}. Nothing was accepted`,
      );
    // A journal that cannot be accepted is no item, nor is its incident. `describeReview` says why.
    if (name === JOURNAL && review.journal.kind !== 'unchanged') withJournal = true;
    else if (!review.incidents.some(({ id }) => id === name))
      throw new UsageError(
        `name ${index + 1} is not an open incident or a changed target; \`status\` lists them. Nothing was accepted`,
      );
    return [];
  });
  return [...new Set([...named, ...(withJournal ? journalItems(items, named) : [])])];
}

/** The part of a review that these items cover. */
export function reviewOf({ journal }: Review, items: Item[]): Review {
  const covered = journal.kind !== 'new_baseline' || items.some(({ baseline }) => baseline);
  return {
    incidents: items.flatMap(({ incident }) => incident ?? []),
    targets: items.flatMap(({ target }) => target ?? []),
    journal: covered ? journal : { kind: 'unchanged' },
  };
}

export function describeReview({ incidents, journal, targets }: Review): string[] {
  const lines = incidents.length > 0 ? ['Open incidents:', ...incidents.map(incidentLine)] : [];
  if (targets.length > 0) lines.push('Changed targets:');
  for (const { target, what } of targets)
    lines.push(`  ${titleOf(target.channel)} ${target.target_alias}: ${CHANGES[what]}`);
  if (journal.kind === 'new_baseline') {
    const trusted = journal.witness
      ? `its ${journal.witness.head_sequence} rows and their signer`
      : 'the next journal that appears';
    lines.push(`Journal: ${journal.why}. Accepting trusts ${trusted} from now on.`);
  }
  if (journal.kind === 'refused')
    lines.push(`The journal cannot be accepted as it is: ${describeResult(journal.result)}.`, JOURNAL_RECOVERY);
  return lines;
}
