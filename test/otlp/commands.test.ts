import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EVENT_TYPES } from '../../src/model/events.ts';
import { openStore } from '../record/support.ts';
import { startCollector } from '../support/collector.ts';
import { behindProxy, startProxy } from '../support/proxy.ts';
import { freePort } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';

const TOKEN = 'PLANTED_t0ken';

async function diagnosis(world, options) {
  const { stdout } = await world.cli(['doctor', '--json'], options);
  return JSON.parse(stdout).checks.find(({ name }) => name === 'collector');
}

test.each([
  ['refuses connections', async () => `http://127.0.0.1:${await freePort()}`, 'ECONNREFUSED'],
  ['never answers', async () => (await startCollector({ status: null })).url, 'timeout'],
  ['answers 503', async () => (await startCollector({ status: 503 })).url, 'answered 503'],
  ['is not a URL', async () => 'user:hunter2@nowhere', 'OTEL_EXPORTER_OTLP_ENDPOINT must be a full URL'],
])('a collector that %s changes no verdict, and the run is sent later', async (_, endpoint, words) => {
  const world = await startCanaryWorld();
  const { code, stderr, report } = await world.credentialed({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: await endpoint() } });
  expect([code, stderr.includes('hunter2')]).toEqual([0, false]);
  expect(stderr).toMatch(new RegExp(`warning: cannot send .*${words}`));

  const collector = await startCollector();
  await world.check([], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url } });
  expect(collector.taken('traces')[0]).toMatchObject({
    traceId: report.trace_id,
    startTimeUnixNano: Date.parse(report.checks[0].time),
  });
  expect(collector.events('credentialed_run')).toHaveLength(1);
});

test('a token is read anew from its file, costs no evidence while it is wrong, and is printed nowhere', async () => {
  const collector = await startCollector();
  collector.answer = ({ headers: { authorization } }) =>
    authorization === `Bearer ${TOKEN}2` ? 200 : { status: 401, body: authorization, headers: { 'x-echo': TOKEN } };
  const world = await startWorld({ otlp: { endpoint: collector.url, headers_file: 'headers' } });
  expect(await world.cli(['serve', '--config.check'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('otlp.headers_file cannot be read'),
  });
  writeFileSync(join(world.dir, 'headers'), `Authorization=Bearer ${TOKEN}1\n`);
  const exporter = await world.serve(['--log.level=debug']);
  const failing = async () => {
    const metrics = await exporter.metrics();
    return ['metrics', 'logs'].map((signal) => metrics[`exporter_otlp_failing{signal="${signal}"}`]);
  };
  await expect.poll(failing).toEqual([1, 1]);
  const refused = await diagnosis(world);
  expect(refused).toMatchObject({ status: 'failed', detail: 'metrics, logs, traces: the collector answered 401' });

  writeFileSync(join(world.dir, 'headers'), `Authorization=Bearer ${TOKEN}2\n`);
  await expect.poll(failing).toEqual([0, 0]);
  const stored = () =>
    openStore(world.stateDir)
      .history.after(0, EVENT_TYPES, 1000)
      .map(({ body }) => body.id);
  await expect
    .poll(() => collector.taken('logs').map(({ attributes }) => attributes['log.record.uid']))
    .toEqual(stored());
  const outputs = [JSON.stringify(refused), await exporter.text(), await exporter.text('/'), exporter.stderr];
  expect([...outputs, world.stateText()].join()).not.toContain(TOKEN);
  expect(exporter.stderr).toMatch(/cannot deliver.*delivering again/s);
});

const CUMULATIVE = { partialSuccess: { rejectedDataPoints: '1', errorMessage: `${TOKEN} MONOTONIC_CUMULATIVE_SUM` } };

test('doctor names a refused body and a backend that takes no cumulative sums, though both take an empty export', async () => {
  const collector = await startCollector();
  collector.answer = ({ signal, items }) => {
    if (items.some(({ sum }) => sum)) return { status: 200, body: JSON.stringify(CUMULATIVE) };
    return signal === 'logs' && items.length > 0 ? { status: 400, body: TOKEN } : 200;
  };
  const world = await startWorld({ otlp: { endpoint: collector.url } });
  expect(await diagnosis(world, { env: { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' } })).toMatchObject({
    status: 'failed',
    detail:
      'metrics: the collector rejected part of an export, since it takes no cumulative sums; ' +
      'logs: the collector answered 400, and so refuses the body',
    fix: expect.stringContaining('cumulativetodelta'),
  });
});

test('behind a proxy and a private authority, doctor names each cause, serve delivers, and no secret shows', async () => {
  const [tls, client] = [makeCertificate(), makeCertificate()];
  const collector = await startCollector({ tls: { ...tls, ca: client.ca, requestCert: true } });
  const [chat, proxy] = [await startCollector({ tls }), await startProxy({ login: `me:${TOKEN}` })];
  const world = await startWorld({
    otlp: { endpoint: behindProxy(collector.url) },
    notify: { webhook_url_file: 'webhook', webhook_format: 'slack' },
    network: { proxy: proxy.url },
  });
  writeFileSync(join(world.dir, 'webhook'), `${behindProxy(chat.url)}/${TOKEN}`, { mode: 0o600 });
  writeFileSync(join(world.dir, 'proxy'), proxy.url.replace('//', `//me:${TOKEN}@`));
  const [outputs, env] = [[], { DEBUG: '*' }];
  const detailsAfter = async (changes) => {
    world.configure(changes);
    outputs.push(await world.cli(['doctor', '--json', '--notify'], { env }));
    const { checks } = JSON.parse(outputs.at(-1).stdout);
    return ['notify_webhook', 'collector'].map((name) => checks.find((check) => check.name === name).detail);
  };
  const saying = (...words) => words.map((each) => expect.stringContaining(each));
  expect(await detailsAfter({})).toEqual(saying('the proxy answered 407', 'the proxy answered 407'));
  expect(await detailsAfter({ network: { proxy: undefined, proxy_file: 'proxy' } })).toEqual(
    saying('not trusted', 'not trusted'),
  );
  expect(await detailsAfter({ network: { ca_file: tls.caFile } })).toEqual(saying('took a test', 'client certificate'));

  world.configure({ otlp: { cert_file: client.certFile, key_file: client.keyFile } });
  world.gateway.tamper();
  const exporter = await world.serve(['--log.level=debug'], { env });
  await expect.poll(() => collector.events('incident_opened')).toHaveLength(1);
  await expect.poll(() => String(chat.requests[1]?.body)).toContain('The audit chain is broken');
  const shown = JSON.stringify([outputs, exporter.stderr, await exporter.text('/'), world.stateText()]);
  for (const secret of [TOKEN, btoa(`me:${TOKEN}`), client.key.split('\n')[1]]) expect(shown).not.toContain(secret);
});

test('doctor does not blame a collector that has no use for an empty export', async () => {
  const collector = await startCollector({ status: ({ items }) => (items.length > 0 ? 200 : 422) });
  expect(await diagnosis(await startWorld({ otlp: { endpoint: collector.url } }))).toMatchObject({ status: 'ok' });
});

test('gRPC is named, and nothing is sent in its place', async () => {
  const collector = await startCollector();
  const world = await startWorld({ otlp: { endpoint: collector.url } });
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
  const named = expect.stringContaining('OTEL_EXPORTER_OTLP_PROTOCOL names grpc');
  expect(await world.check([], { env })).toMatchObject({ code: 0, stderr: named });
  expect(await diagnosis(world, { env })).toMatchObject({ status: 'failed', detail: named });
  expect(collector.requests).toEqual([]);
});

test("a shell's variables send to their own collector, beside serve, and take nothing from the config's", async () => {
  const tls = makeCertificate();
  const [central, own] = [await startCollector({ status: 503 }), await startCollector({ tls })];
  const world = await startCanaryWorld({ otlp: { endpoint: central.url, headers_file: 'headers' } });
  writeFileSync(join(world.dir, 'headers'), `Authorization=Bearer ${TOKEN}\n`);
  const exporter = await world.serve();
  const { report } = await world.credentialed({
    env: {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${own.url}/own/traces`,
      OTEL_EXPORTER_OTLP_CERTIFICATE: tls.caFile,
      OTEL_EXPORTER_OTLP_COMPRESSION: 'GZIP',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-token=abc',
      OTEL_SERVICE_NAME: 'mine',
    },
  });
  expect(own.requests).toMatchObject([
    { path: '/own/traces', headers: { 'x-token': 'abc', 'content-encoding': 'gzip' } },
  ]);
  expect(own.requests[0].headers.authorization).toBeUndefined();
  expect(own.taken('traces')[0]).toMatchObject({ traceId: report.trace_id, resource: { 'service.name': 'mine' } });

  await exporter.stop('SIGKILL');
  central.answer = 200;
  await world.serve();
  await expect.poll(() => central.taken('traces')[0]?.traceId).toBe(report.trace_id);
  await expect.poll(() => central.events('credentialed_run')).toHaveLength(1);
});
