// What keeps the checks going, and memory bounded, however many requests come. It promises no client a fair share.
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';

export const MAX_CONNECTIONS = 200;
export const REQUEST_MS = 10_000;
/** Longer than the usual scrape intervals, so that a scraper keeps its connection. */
export const IDLE_MS = 75_000;
const MAX_UNANSWERED = 8;

const unanswered = new WeakMap<Socket, number>();

/** Browsers and scrapers send one request at a time on a connection. Node would take any number, and hold them all. */
export const limitPipelining: onRequestHookHandler = ({ socket }, reply, done) => {
  const count = (change: number) => unanswered.set(socket, (unanswered.get(socket) ?? 0) + change);
  if (unanswered.get(socket) === MAX_UNANSWERED) return void socket.destroy();
  count(1);
  reply.raw.once('finish', () => count(-1));
  done();
};

let lastJob: Promise<unknown> = Promise.resolve();

/** Runs costly work one job at a time, so that the checks get the thread in between. A client that has left costs none. */
export function inTurn<Result>({ socket }: FastifyRequest, job: () => Result): Promise<Awaited<Result> | undefined> {
  const result = lastJob.then(
    async (): Promise<Awaited<Result> | undefined> => (socket.destroyed ? undefined : await setImmediate().then(job)),
  );
  lastJob = result.catch(() => {});
  return result;
}
