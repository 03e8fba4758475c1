import { userInfo } from 'node:os';
import { createInterface } from 'node:readline';
import { loadConfig } from '../config/load.ts';
import { UsageError } from '../model/errors.ts';
import { EXIT_CODES } from '../model/states.ts';
import { applyReview, prepareReview, type Review } from '../runner/review.ts';
import { runOnce, sendOrWarn, showProgress } from './one-shot.ts';
import { type CommonOptions, stdout } from './options.ts';
import { describeReview, type Item, itemsOf, namedItems, reviewOf } from './review-items.ts';

const MAX_REASON = 1000;

interface AcceptOptions extends CommonOptions {
  yes?: boolean;
  newBaseline?: boolean;
  reason?: string;
}

/** At a terminal each item gets its own question, so that a yes to a moved URL cannot close a bypass. */
async function ask(items: Item[]): Promise<Item[]> {
  const lines = createInterface({ input: process.stdin });
  const answers = lines[Symbol.asyncIterator]();
  const confirmed = async (question: string) => {
    process.stdout.write(`${question} [y/N] `);
    return /^y(es)?$/i.test(String((await answers.next()).value).trim());
  };
  try {
    if (!process.stdin.isTTY) return (await confirmed('Accept as the new baseline?')) ? items : [];
    const chosen: Item[] = [];
    for (const item of items) if (await confirmed(`Accept ${item.label}?`)) chosen.push(item);
    return chosen;
  } finally {
    lines.close();
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

function outcome(review: Review, chosen: Review, left: number, stillOpen: string[]): string {
  if (chosen.incidents.some(({ id }) => stillOpen.includes(id)))
    return 'Accepted, but for what was found again meanwhile. Review that too.';
  if (left > 0) return 'Accepted what you chose. The rest still awaits review.';
  if (review.journal.kind === 'refused') return 'Accepted all but the journal.';
  return stillOpen.length > 0
    ? 'Accepted, but another incident has opened meanwhile.'
    : 'Accepted. Run a check to measure again.';
}

export async function accept(ids: string[], options: AcceptOptions): Promise<void> {
  const { reason, newBaseline } = options;
  if (reason !== undefined && (reason.length > MAX_REASON || /[\p{Cc}\p{Bidi_Control}]/u.test(reason)))
    throw new UsageError(`--reason must be one line of at most ${MAX_REASON} characters`);
  await runOnce(await loadConfig(options['config.file']), async (context) => {
    const { store } = context;
    const review = await prepareReview(context, { onProgress: showProgress, newBaseline });
    const all = itemsOf(review);
    const items = ids.length > 0 ? namedItems(review, ids, newBaseline) : all;
    for (const line of describeReview(ids.length > 0 ? reviewOf(review, items) : review)) stdout(line);
    // Naming an item is as deliberate as a yes.
    const chosen = options.yes || ids.length > 0 || items.length === 0 ? items : await ask(items);
    const open = () => store.read().incidents.open.map(({ id }) => id);

    if (chosen.length > 0) {
      const accepted = reviewOf(review, chosen);
      if (!applyReview(context, accepted, { user: userName(), reason: reason?.trim() || undefined }))
        throw new UsageError(`the acceptance could not be recorded: ${store.failure ?? 'the record is busy'}`);
      stdout(outcome(review, accepted, all.length - chosen.length, open()));
    } else if (items.length > 0 || review.journal.kind === 'refused') {
      stdout('Nothing was accepted.');
    } else {
      stdout('There is nothing to accept.');
    }
    await sendOrWarn(context);
    if (open().length > 0) return EXIT_CODES.security;
    const declined = chosen.length < all.length || review.journal.kind === 'refused';
    return declined ? EXIT_CODES.configuration : EXIT_CODES.none;
  });
}
