import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createRequestLog, lineWriter } from '../../src/canary/request-log.ts';
import { generateSecret } from '../../src/canary/secrets.ts';
import { BIN, freePort, start, tempDir } from '../support/system.ts';
import { bearer, post, startHttpCanary } from './support.ts';

const SECRET = generateSecret();
const env = { AGENT_GATEWAY_CANARY_SECRET: SECRET };
const FAILED = { status: 500, check: 'agent-gateway-http', result: 'error' };

async function idsUntilFailure(url) {
  const ids = [];
  while (ids.length < 20_000) {
    const reply = await fetch(url, { method: 'POST', headers: bearer(SECRET) });
    const { request_id } = await reply.json();
    if (!request_id) break;
    ids.push(request_id);
  }
  expect(await post(url, bearer(SECRET))).toEqual(FAILED);
  expect(ids).not.toEqual([]);
  return ids;
}

test('no id is issued once the log pipe is closed, and a refusal stands', async () => {
  const canary = await startHttpCanary([], env);
  canary.child.stderr.destroy();
  expect(await post(canary.url, bearer(SECRET))).toEqual(FAILED);
  expect(await post(canary.url)).toMatchObject({ status: 401 });
});

test('no id is issued while the log pipe is full, and the canary recovers and counts the gap', async () => {
  const canary = await startHttpCanary([], env);
  canary.child.stderr.pause();
  const ids = await idsUntilFailure(canary.url);
  canary.child.stderr.resume();
  await expect.poll(() => canary.requests().length).toBe(ids.length);
  ids.push((await post(canary.url, bearer(SECRET))).request_id);
  await canary.stop();
  expect(canary.requests().map((entry) => entry.request_id)).toEqual(ids);
  expect(canary.entries().at(-1)).toMatchObject({ omitted: 2, reasons: { log_failed: 2 } });
});

test('no id is issued once the log file can grow no more', async () => {
  const [file, port] = [join(tempDir(), 'log'), await freePort()];
  const command = [process.execPath, BIN, 'canary', 'http', `--listen-address=127.0.0.1:${port}`];
  start('/bin/sh', ['-c', 'ulimit -f 4; exec "$@" 2>"$0"', file, ...command], { env });
  await vi.waitFor(() => expect(readFileSync(file, 'utf8')).toContain('listening'), { timeout: 30_000 });
  const ids = await idsUntilFailure(`http://127.0.0.1:${port}/agent-gateway-canary`);
  const whole = readFileSync(file, 'utf8').split('\n').slice(1, -1);
  expect(whole.map((line) => JSON.parse(line).request_id)).toEqual(ids);
});

test('part of a line does not spoil the next, and a failed line is not kept for later', () => {
  let [room, text] = [10, ''];
  const write = lineWriter((bytes) => {
    if (room === 0) throw new Error('full');
    const taken = Math.min(room, bytes.length);
    text += bytes.subarray(0, taken);
    room -= taken;
    return taken;
  });
  for (const msg of ['torn', 'lost']) expect(() => write('info', msg)).toThrow('full');
  room = 1000;
  write('info', 'whole');
  expect(text).toMatch(/^.{10}\n\{"level":"info","time":"[^"]+","msg":"whole"\}\n$/);
});

const run = (number) => `hc-2026-07-22T141501Z-${number.toString(16).padStart(4, '0')}`;
const wrong = (run_id) => ({ reason: 'wrong_credential', run_id });

function flooded(request) {
  const lines = [];
  const log = createRequestLog((_level, _msg, fields) => lines.push(fields));
  for (let count = 0; count < 1000; count += 1) log.record(...request(count));
  return { lines, log };
}

test.each([
  ['that names no run', () => [wrong(), 'laptop'], 20],
  ['that repeats one run id', () => [wrong(run(1)), 'laptop'], 20],
  ['of made-up run ids from another address', (count) => [wrong(run(count)), 'other'], 60],
  ['from many addresses', (count) => [wrong(), `other-${count}`], 120],
  [
    'of made-up probes',
    (count) => [{ reason: 'missing_credential', probe: true, run_id: run(count) }, `${count}`],
    120,
  ],
])("a flood %s is cut short and counted, and leaves a run's 401 its line", (_, request, limit) => {
  const { lines, log } = flooded(request);
  const real = [wrong(run(0xffff)), { reason: 'missing_credential', run_id: run(0xffff) }];
  for (const entry of real) log.record(entry, 'laptop');
  log.endWindow();
  log.endWindow();
  log.record(...request(0));
  const summary = { omitted: 1000 - limit, reasons: { [request(0)[0].reason]: 1000 - limit } };
  expect(lines.slice(limit)).toEqual([...real, summary, request(0)[0]]);
});

test('accepted requests are never left out', () => {
  expect(flooded(() => [{ reason: 'accepted' }, 'laptop']).lines).toHaveLength(1000);
});
