import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { goesDirect } from '../../src/config/network.ts';
import { post } from '../../src/delivery/http.ts';
import { startCollector } from '../support/collector.ts';
import { behindProxy, startProxy } from '../support/proxy.ts';
import { freePort, tempDir } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';

const SECRET = 's3cr3t';

afterEach(() => vi.unstubAllEnvs());

async function call(url, network = {}, more = {}) {
  const { signal } = new AbortController();
  const request = { peer: 'the server', headers: {}, body: 'é', timeoutMs: 10_000, signal, network, ...more };
  const answer = await post({ ...request, url: new URL(`${url}/${SECRET}`) });
  if (answer.kind !== 'reply') expect(JSON.stringify(answer)).not.toMatch(/s3cr3t|127\.0|server\.test|\/age-/);
  return answer;
}

function saved(text) {
  const file = join(tempDir(), SECRET);
  writeFileSync(file, text);
  return file;
}

const failure = (kind, words) => ({ kind, reason: expect.stringContaining(words) });

test('a call has its length in bytes, and brings back Retry-After in either form, up to an hour', async () => {
  const server = await startCollector();
  const waitFor = async (value) => {
    server.answer = { status: 429, headers: { 'retry-after': value } };
    return (await call(server.url)).retryAfterMs / 1000;
  };
  expect([await waitFor('7'), await waitFor('1.5'), await waitFor('86400'), await waitFor('soon')]).toEqual([
    7, 1.5, 3600, 0,
  ]);
  expect(await waitFor(new Date(Date.now() + 600_000).toUTCString())).toBeCloseTo(600, -2);
  expect(server.requests[0].headers['content-length']).toBe('2');
});

test.each([
  ['is too long', (reply) => reply.write(Buffer.alloc(1_000_000)), 16_384],
  ['is cut off', (reply) => reply.write('start', () => reply.socket.end()), 5],
  ['never ends', (reply) => reply.write('start'), 5],
])('a reply that %s keeps its status and its start', async (_, answer, length) => {
  const server = createServer((_request, reply) => answer(reply.writeHead(202)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { status, body } = await call(`http://127.0.0.1:${server.address().port}`, {}, { timeoutMs: 3000 });
  expect([status, Buffer.isBuffer(body), body.length]).toEqual([202, true, length]);
});

test('a private authority is trusted once ca_file names it, and never because a variable turns trust off', async () => {
  const [tls, other] = [makeCertificate(), makeCertificate()];
  const { url } = await startCollector({ tls });
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
  const untrusted = { ...failure('unreachable', 'not trusted'), fix: expect.stringContaining('network.ca_file') };
  expect(await call(url)).toMatchObject(untrusted);
  const ca_file = saved(other.ca);
  expect(await call(url, { ca_file })).toMatchObject(untrusted);
  writeFileSync(ca_file, `\ufeff${other.ca}# Ours\n${tls.ca}`.replaceAll('\n', '\r\n'));
  expect(await call(url, { ca_file })).toMatchObject({ status: 200 });
  writeFileSync(ca_file, SECRET);
  expect(await call(url, { ca_file })).toMatchObject(failure('refused', 'network.ca_file must hold certificates'));
});

test('a client certificate is shown, and its absence or a wrong key is named', async () => {
  const [tls, client] = [makeCertificate(), makeCertificate()];
  const { url } = await startCollector({ tls: { ...tls, ca: client.ca, requestCert: true } });
  const network = { ca_file: tls.caFile };
  const using = (key) => ({
    tls: { cert: { name: 'cert_file', value: client.certFile }, key: { name: 'key_file', value: key } },
  });
  expect(await call(url, network, using(client.keyFile))).toMatchObject({ status: 200 });
  expect((await call(url, network)).reason).toMatch('wants a client certificate');
  expect(await call(url, network, using(tls.keyFile))).toMatchObject(failure('refused', 'key_file must hold the key'));
});

test('a wrong port is told from a wrong protocol and from silence', async () => {
  const [plain, mute, grpc] = [await startCollector(), await startCollector({ status: null }), createHttp2Server()];
  await once(grpc.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => grpc.close());
  const answers = await Promise.all([
    call(`http://127.0.0.1:${await freePort()}`),
    call(plain.url.replace('http', 'https')),
    call(`http://127.0.0.1:${grpc.address().port}`),
    call(mute.url, {}, { timeoutMs: 200 }),
  ]);
  expect(answers).toMatchObject(
    ['refuses the connection', 'not agree on TLS', 'HTTP/1.1', 'in time'].map((words) => failure('unreachable', words)),
  );
});

test('the proxy comes from the config, a file or the variable, and its password only goes to it', async () => {
  const tls = makeCertificate();
  const [server, open, closed] = [
    await startCollector({ tls }),
    await startProxy(),
    await startProxy({ login: `me:${SECRET}@` }),
  ];
  const [url, ca_file] = [behindProxy(server.url), tls.caFile];
  vi.stubEnv('https_proxy', open.url.replace('http://', ''));
  expect(await call(url, { ca_file })).toMatchObject({ status: 200 });
  expect(await call(url, { ca_file, proxy: closed.url })).toMatchObject(failure('refused', 'the proxy answered 407'));
  const proxy_file = saved(`${closed.url.replace('//', `//me:${SECRET}%40@`)}\n`);
  expect(await call(url, { ca_file, proxy_file })).toMatchObject({ status: 200 });
  expect([open.calls, closed.calls.length]).toEqual([[new URL(url).host], 2]);
  expect(server.requests.map(({ headers }) => headers['proxy-authorization'])).toEqual([undefined, undefined]);
});

test('a fault of the proxy is told from one of the server behind it', async () => {
  const tls = makeCertificate();
  const url = behindProxy((await startCollector({ tls })).url);
  const [working, mute] = [await startProxy(), await startProxy({ status: null })];
  const reasons = [
    await call(url, { proxy: `http://127.0.0.1:${await freePort()}` }),
    await call(url, { proxy: (await startProxy({ status: 403 })).url }),
    await call(url, { proxy: (await startProxy({ status: 302 })).url }),
    await call(url, { proxy: mute.url }, { timeoutMs: 200 }),
    await call(url, { proxy_file: saved(`socks5://me:${SECRET}@127.0.0.1:1`) }),
    await call(url, { proxy: working.url }),
    await call(url.replace('server', 'other'), { proxy: working.url, ca_file: tls.caFile }),
  ].map(({ reason }) => reason.replace(/ \(.*/, ''));
  expect(reasons).toEqual([
    'the proxy refuses the connection',
    'the proxy answered 403 to a call for the server',
    'the proxy answered 302 to a call for the server',
    'the proxy did not answer in time',
    'network.proxy_file must hold an http:// or https:// URL',
    'the server has a certificate from an authority that is not trusted',
    'the server has a certificate for another name',
  ]);
  await expect.poll(() => mute.open.size + working.open.size).toBe(0);
});

test.each([
  ['https://a.example', '', false],
  ['https://localhost:4318', '', true],
  ['http://a.example', '', true],
  ['https://b.a.example', 'c.example, A.example', true],
  ['https://a.example', '.a.example', true],
  ['https://b.a.example', '*.a.example:443', true],
  ['https://a.example', 'a.example:8443', false],
  ['https://ba.example', 'a.example,', false],
  ['https://a.example.', 'b.example,', false],
  ['https://a.example', '*', true],
])('%s with NO_PROXY=%s goes direct: %s', (url, exempt, direct) => {
  vi.stubEnv('no_proxy', exempt);
  expect(goesDirect(new URL(url))).toBe(direct);
});
