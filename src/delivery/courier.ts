import type { Log } from '../model/errors.ts';
import type { ServeLock } from '../record/folder.ts';
import { sqliteFault } from '../record/sqlite.ts';
import type { Runtime } from '../runner/context.ts';
import type { Outbox } from './outbox.ts';
import { type Failure, type Outcome, settingFailure } from './outcome.ts';

/** Nothing tells us that the network is back, so this is how late a delivery can then be. */
const LONGEST_WAIT_SECONDS = 60;
/** Before the one repeat of what may have arrived already. */
const UNCONFIRMED_WAIT_SECONDS = 600;
/** How long a loss counts as a failure, since the next delivery may be days away. */
const LOSS_SHOWN_SECONDS = 3600;

type Item = { id: string };

/** One destination: what it has not had yet, and how to hand that over. */
export interface Route<Own extends Item = Item> {
  labels: { notifier?: string; signal?: string };
  /** A reload that leaves these alone keeps the route, with its pause and what it has set aside. */
  settings: unknown;
  outbox: Pick<Outbox, 'status' | 'note'>;
  /** Where a command may serve the route too, only the process that has this does. */
  lock?: ServeLock;
  /** Whether there is something to send, although the record has not changed. */
  isDue?(): boolean;
  /** In the order of sending. A try that may be `inVain` is worth little work. */
  waiting(inVain: boolean): Own[];
  batchSize(inVain: boolean): number;
  send(items: Own[], signal: AbortSignal): Promise<Outcome>;
  /** These need not be sent again. */
  done(items: Own[], lost: number): void;
  /** Why it cannot work, as far as that shows without sending anything. */
  obstacle(): string | undefined;
  /** The awake seconds after which such a failure is more than a blip. */
  graceSeconds(failure: Failure): number;
}

export interface CourierOptions {
  runtime: Runtime;
  log?: Log;
  onFault?(error: unknown): void;
  onRecovery?(): void;
}

const holdsUpAll = (failure: Outcome) => failure?.kind === 'unreachable' || failure?.kind === 'busy';

/** `until` is an uptime, and `othersTaken` says that the server has taken something since. */
type Refusal = { failure: Failure; count: number; until: number; othersTaken?: true };

/** A server that refuses everything may be at fault itself, so only one that takes others is believed. */
function isLost({ kind, expendable }: Failure, before?: Refusal): boolean {
  if (kind === 'unconfirmed') return before?.failure.kind === kind;
  if (kind === 'rejected') return Boolean(expendable && before?.failure.expendable && before.othersTaken);
  return kind === 'partial';
}

/**
 * Delivers along one route, by the one retry policy. While the server is away or busy, everything waits and keeps its
 * order. What it turns down is halved until the item at fault is alone, and that is set aside so that the rest goes on.
 */
export function createCourier(route: Route, { runtime: { clock, system }, log, onFault, onRecovery }: CourierOptions) {
  const stopped = new AbortController();
  const setAside = new Map<string, Refusal>();
  /** Why something waits, or was lately lost. */
  let failure: Outcome;
  let backoff = { seconds: 0, until: 0 };
  /** Both in awake seconds. */
  let failingFrom: number | undefined;
  let lossShownUntil = 0;
  let hasNews = true;
  let round: Promise<void> | undefined;

  const mayBeInVain = () => failure?.kind === 'unreachable' && setAside.size === 0;

  /** What has not been refused and, once that is gone, what was set aside before this round, the least refused first. */
  function due(startedAt: number): Item[] {
    const waiting = route.waiting(mayBeInVain());
    const ids = new Set(waiting.map(({ id }) => id));
    hasNews = false;
    for (const id of setAside.keys()) if (!ids.has(id)) setAside.delete(id);
    if (ids.size === 0 && clock.read().awakeSeconds >= lossShownUntil) failure = undefined;
    const countOf = ({ id }: Item) => setAside.get(id)?.count ?? 0;
    const fresh = waiting.filter((item) => countOf(item) === 0);
    if (fresh.length > 0 || startedAt < backoff.until) return fresh;
    const rested = waiting.filter(({ id }) => (setAside.get(id)?.until ?? 0) < startedAt);
    return rested.sort((a, b) => countOf(a) - countOf(b));
  }

  /** Tells whether to go on. One failed retry is enough for a round, however much was set aside. */
  function settle(batch: Item[], outcome: Outcome): boolean {
    const before = setAside.get(batch[0]?.id ?? '');
    if (outcome && !isLost(outcome, before)) {
      failure = outcome;
      if (holdsUpAll(failure)) return false;
      const until = system.uptime() + (failure.kind === 'unconfirmed' ? UNCONFIRMED_WAIT_SECONDS : 0);
      for (const { id } of batch) setAside.set(id, { failure, until, count: (setAside.get(id)?.count ?? 0) + 1 });
      return !before;
    }
    route.done(batch, outcome?.lost ?? 0);
    for (const { id } of batch) setAside.delete(id);
    if (!outcome) for (const refusal of setAside.values()) refusal.othersTaken = true;
    failure = outcome ?? setAside.values().next().value?.failure;
    lossShownUntil = outcome ? clock.read().awakeSeconds + LOSS_SHOWN_SECONDS : 0;
    return true;
  }

  async function drain(startedAt: number): Promise<void> {
    let size = route.batchSize(mayBeInVain());
    for (let items = due(startedAt); items.length > 0; ) {
      const batch = items.slice(0, size);
      const outcome = await route.send(batch, stopped.signal).catch(settingFailure);
      if (stopped.signal.aborted) return;
      if (batch.length > 1 && (outcome?.kind === 'rejected' || outcome?.kind === 'crashed'))
        size = Math.ceil(batch.length / 2);
      else if (settle(batch, outcome)) items = items.slice(batch.length);
      else return;
      if (!outcome) size = Math.min(2 * size, route.batchSize(false));
      if (hasNews || items.length === 0) items = due(startedAt);
    }
  }

  /** A busy record passes. Anything else is a bug, and must not be logged at each try. */
  function fail(error: unknown): void {
    const reason = sqliteFault(error) ? 'the record cannot be read' : 'an internal fault';
    if (!sqliteFault(error) && failure?.reason !== reason) onFault?.(error);
    failure = { kind: 'busy', reason };
  }

  /** Keeps in the record how it is going. Once failing, a route stays so until it works, through a restart too. */
  function endRound(): void {
    if (stopped.signal.aborted) return;
    if (!failure || failure.retryAfterMs || system.uptime() >= backoff.until) {
      const seconds = failure ? Math.min(2 * backoff.seconds || 1, LONGEST_WAIT_SECONDS) : 0;
      backoff = { seconds, until: system.uptime() + Math.max(seconds, (failure?.retryAfterMs ?? 0) / 1000) };
    }
    const [old, obstacle] = [route.outbox.status(), route.obstacle()];
    const { awakeSeconds, nowMs } = clock.read();
    failingFrom = failure && (failingFrom ?? awakeSeconds);
    const isPastGrace = failure && (old.failing || awakeSeconds - (failingFrom ?? 0) >= route.graceSeconds(failure));
    const reason = obstacle ?? failure?.reason;
    route.outbox.note({ reason, failing: Boolean(obstacle || isPastGrace) }, nowMs);
    if (reason && reason !== old.reason) log?.warn({ ...route.labels, cause: reason }, 'cannot deliver');
    if (reason || !old.reason) return;
    log?.info(route.labels, 'delivering again');
    onRecovery?.();
  }

  return {
    route,
    failure: () => failure,
    /** Call it each second, with `news` if more may wait than before. It reads nothing while idle, and never rejects. */
    deliver(news = false): Promise<void> | undefined {
      hasNews ||= news || Boolean(route.isDue?.());
      const isDue = (failure && system.uptime() >= backoff.until) || (hasNews && !holdsUpAll(failure));
      if (isDue && route.lock?.keep() !== false)
        round ??= drain(system.uptime())
          .catch(fail)
          .then(endRound)
          .catch(fail)
          .finally(() => (round = undefined));
      return round;
    },
    /** Starts the waits anew, as for news or a network that may be back, unless the server has asked for a pause. */
    hurry(): void {
      if (!failure?.retryAfterMs) backoff = { seconds: 0, until: 0 };
    },
    /** Ends what is under way, which stays in the outbox. */
    stop(): void {
      stopped.abort();
      route.lock?.release();
    },
  };
}
