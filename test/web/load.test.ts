import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { compare, hashSync } from 'bcryptjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createRoutes } from '../../src/outputs/web/routes.ts';
import { startServer } from '../../src/outputs/web/server.ts';
import { makeCertificate } from '../support/tls.ts';

vi.hoisted(() => vi.resetModules());
vi.mock('bcryptjs', { spy: true });

const GET = (path) => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`;

/** The real routes, over a record in which `run` finds the runs. */
async function serve({ run = (id) => ({ id }), ...config } = {}) {
  const onFault = vi.fn();
  const settings = {
    addresses: [{ host: '127.0.0.1', port: 0 }],
    allowedHosts: [],
    config: { users: new Map(), headers: {}, ...config },
  };
  const routes = createRoutes({
    metrics: async () => 'metrics',
    page: () => ({ store: { history: { lookUp: (id) => ({ runs: [run(id)] }) } } }),
    pageScript: '',
  });
  const server = await startServer(settings, { routes, onFault });
  onTestFinished(server.close);
  return {
    server,
    settings,
    onFault,
    async status(path, options) {
      const request = (config.tls ? https : http).get(server.url + path, { agent: false, ...options });
      return (await once(request, 'response'))[0].resume().statusCode;
    },
    async socket(text = '') {
      const socket = connect(new URL(server.url).port, '127.0.0.1').on('error', () => {});
      onTestFinished(() => socket.destroy());
      await once(socket, 'connect');
      socket.write(text);
      return socket;
    },
  };
}

test.each(['http', 'https'])(
  'connections over %s are bounded, and scrapes work again when they end',
  async (scheme) => {
    const { cert, key, ca } = makeCertificate();
    const { status, socket } = await serve(scheme === 'https' ? { tls: { cert, key } } : {});
    const idle = [];
    for (let count = 0; count < 250; count++) idle.push((await socket()).resume());
    await expect.poll(() => idle.filter(({ destroyed }) => !destroyed).length).toBe(200);
    for (const each of idle) each.destroy();
    await expect.poll(() => status('/metrics', { ca })).toBe(200);
  },
);

test('other work gets the thread between any two pages', async () => {
  const order = [];
  const { socket } = await serve({
    run(id) {
      order.push('page');
      setImmediate(() => order.push('other'));
      return { id };
    },
  });
  const clients = await Promise.all([socket(), socket(), socket()]);
  for (const client of clients) client.write(GET('/runs/a.json').repeat(2));
  await expect.poll(() => order.join()).toBe(Array(6).fill('page,other').join());
});

test.each(['1.1', '1.0'])(
  'a few pipelined requests are answered, and a flood in HTTP/%s is cut off',
  async (version) => {
    const run = vi.fn((id) => ({ id }));
    const { status, socket } = await serve({ run });
    const request = `GET /runs/a.json HTTP/${version}\r\nHost: localhost\r\nConnection: keep-alive\r\n\r\n`;
    const flood = await socket(request.repeat(5000));
    await expect.poll(() => flood.resume().destroyed).toBe(true);
    expect([await status('/metrics'), run.mock.calls]).toEqual([200, []]);

    const replies = await (await socket(`${request.repeat(3)}GET /metrics HTTP/1.0\r\n\r\n`)).toArray();
    expect(replies.join('').match(/200 OK/g)).toHaveLength(4);
  },
);

test('a flood on many connections at once is not read to its end', async () => {
  const { status, socket } = await serve();
  const clients = await Promise.all(Array.from({ length: 100 }, () => socket()));
  await status('/metrics');
  let parsed = 0;
  const count = () => parsed++;
  subscribe('http.server.request.start', count);
  onTestFinished(() => unsubscribe('http.server.request.start', count));
  for (const client of clients) client.resume().write(GET('/').repeat(1500));
  await expect.poll(() => clients.every(({ destroyed }) => destroyed)).toBe(true);
  expect([parsed > 0, parsed < 15_000, await status('/metrics')]).toEqual([true, true, 200]);
});

test('wrong passwords do not keep the right one out, and it is checked only once, reload or not', async () => {
  const { server, settings, status } = await serve({ users: new Map([['me', hashSync('right', 8)]]) });
  const wrong = Array.from({ length: 40 }, (_, index) => status('/metrics', { auth: `me:wrong${index}` }));
  expect(await status('/metrics', { auth: 'me:right' })).toBe(200);
  server.reconfigure(settings);
  expect(await status('/metrics', { auth: 'me:right' })).toBe(200);
  expect(new Set(await Promise.all(wrong))).toEqual(new Set([401]));
  expect(vi.mocked(compare).mock.calls.filter(([password]) => password === 'right')).toHaveLength(1);
});

test.each([
  [GET('/%zz-planted'), 404],
  [GET('//[planted'), 404],
  [GET('/runs/planted.json?planted'), 500],
  [GET(`/runs/${'planted'.repeat(50)}`), 404],
  [GET('/planted planted'), 400],
  ['POST /runs/planted HTTP/1.1\r\nHost: localhost\r\nContent-Length: 7\r\n\r\nplanted', 404],
  ['GET / HTTP/1.1\r\nHost: planted\r\n\r\n', 403],
  ['GET / HTTP/1.1\r\nHost: localhost\r\nExpect: planted\r\n\r\n', 417],
])('the error page for %j does not repeat it', async (request, status) => {
  const { socket, onFault } = await serve({
    run(id) {
      throw new Error(id);
    },
  });
  const reply = String((await once(await socket(request), 'data'))[0]);
  expect(reply).toMatch(`HTTP/1.1 ${status} `);
  expect(reply).not.toContain('planted');
  expect(onFault).toHaveBeenCalledTimes(status === 500 ? 1 : 0);
});
