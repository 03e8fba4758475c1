import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { resultsIn } from '../../src/model/result.ts';
import { renderMetrics } from '../../src/outputs/prometheus/render.ts';
import { startCollector } from '../support/collector.ts';
import { rigged } from '../support/rig.ts';
import { makeCertificate } from '../support/tls.ts';
import { startCanaryWorld } from '../support/world.ts';

const S = 'PLANTED_s3cr3t';
const everywhere = (...keys) => Object.fromEntries([S, ...keys].map((key) => [key, S]));
const meta = everywhere('rule', 'decision', 'reason');
const output = everywhere('body', 'final_url', 'stdout', 'stderr', 'host', 'host_key_fingerprint', 'recording');
const done = (fields) => ({ result: { ok: true, ...meta, output: { ...output, ...fields } } });
const failed = (error_code, reason = S) => ({ result: { ok: false, ...meta, output, error_code, reason } });
const receipt = (fields) =>
  JSON.stringify({ check: 'agent-gateway-ssh', result: 'ok', receipt: 'c2b91a', [S]: S, ...fields });

/** A target that repeats the credential, which here is the planted secret, wherever it can. */
function echoing(status, create = createServer) {
  return async () => {
    const server = create((request, response) => {
      const { authorization } = request.headers;
      response
        .writeHead(status, authorization, { 'x-echo': authorization, location: `/${S}` })
        .end(`{"broken": ${authorization}`);
    }).listen(0, '127.0.0.1');
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return `${create === createServer ? 'http' : 'https'}://127.0.0.1:${server.address().port}/${S}?token=${S}`;
  };
}

const FAULTS = [
  ['a 401', {}, 'credential_refused', echoing(401)],
  ['a redirect', {}, 'redirect', echoing(302)],
  ['bad JSON', {}, 'wrong_reply', echoing(200)],
  ['a TLS failure', {}, 'tls', echoing(200, (handler) => createTlsServer(makeCertificate(), handler))],
  [
    'every field of a reply',
    done({ status: S, exit_code: S, json: everywhere('check', 'result', 'request_id') }),
    'wrong_reply',
  ],
  [
    'the ids',
    done({
      status: 200,
      final_url: `https://${S}/`,
      json: { check: 'agent-gateway-http', result: 'ok', request_id: S },
      stdout: receipt({ receipt: S }),
    }),
    'redirect',
  ],
  ['the extra fields of a pass', done({ status: 500, stdout: receipt() }), 'wrong_status'],
  ['an open fence', done({ status: 404, stdout: receipt({ fence: 'open' }) }), 'client_error'],
  [
    'a timeout',
    failed('SALLYPORT_UPSTREAM_DOWN', `${S} NSURLErrorDomain Code=-1001 sshexec: host key mismatch for ${S}`),
    'timeout',
  ],
  ['a refusal', failed('SALLYPORT_BLOCKED'), 'blocked'],
  ['a tool error', failed(S), 'gateway_error'],
  ['a late reply', { ...done({}), actionDelayMs: 2000 }, 'timeout'],
  ['a protocol error', { shim: 'rpc_error' }, 'gateway_not_ready'],
  ['garbage', { shim: 'garbage' }, 'gateway_not_ready'],
  ['notifications', { shim: 'chatter' }, 'gateway_not_ready'],
  ['a crash', { shim: 'crash_on_action' }, 'mcp'],
];
const END_TO_END = ['a 401', 'every field of a reply', 'an open fence', 'a protocol error', 'garbage'];

// Every output is made from the report and the record, so what is in neither can reach none.
test.each(FAULTS)('a secret in %s reaches no report, record, metric or export', async (_, faults, cause, makeUrl) => {
  const collector = await startCollector();
  const timeout_seconds = faults.actionDelayMs ? 1 : 10;
  const rig = await rigged({
    otlp: { endpoint: collector.url },
    credentialed: { approval: 'none', approval_timeout_seconds: 0 },
    checks: {
      http_canary: { target_alias: 'api', timeout_seconds },
      ssh_canary: { target_alias: 'ssh', timeout_seconds },
      network_guard: !faults.actionDelayMs,
    },
    ...(makeUrl && { targets: { api: { url: await makeUrl() } } }),
  });
  rig.set({ keys: { '127.0.0.1': S, [S]: S }, faults: { ...faults, noise: S } });
  rig.engine.step('unlock');
  const report = await rig.check('credentialed');
  expect(resultsIn(report, 'http')[0].cause).toBe(cause);
  await rig.deliver();
  expect(JSON.stringify(collector.taken('traces'))).toContain(report.trace_id);

  const { store } = rig.runtime;
  const kept = [report, store.read(), store.select(''), await renderMetrics(rig.resident.snapshot()), rig.errors];
  const exported = collector.requests.map(({ body }) => body.toString('latin1'));
  expect([JSON.stringify(kept), ...exported].filter((text) => /planted|s3cr3t/i.test(text))).toEqual([]);
});

test.each(FAULTS.filter(([name]) => END_TO_END.includes(name)))(
  'a secret in %s, the catalog, the journal and stderr reaches no output',
  async (_, faults, cause, makeUrl) => {
    // The collector is sent the secret as our token, and repeats it in its replies.
    const collector = await startCollector({ status: { status: 200, headers: { 'x-echo': S }, body: S } });
    const world = await startCanaryWorld({
      otlp: { endpoint: collector.url, headers_file: 'headers' },
      credentialed: { approval: 'none', approval_timeout_seconds: 0, every_seconds: 3600 },
      ...(makeUrl && { targets: { 'canary-api': { url: await makeUrl() } } }),
    });
    writeFileSync(join(world.dir, 'headers'), `Authorization=Bearer ${S}\n`);
    world.configure({ checks: { audit: { command: world.standIn('verify', `echo ${S}; echo ${S} >&2`) } } });
    world.gateway.set({ keys: { '127.0.0.1': S, [S]: S }, faults: { ...faults, noise: S } });

    const exporter = await world.serve(['--log.level=debug']);
    await expect
      .poll(() => exporter.stderr)
      .toMatch(cause === 'gateway_not_ready' ? '"state":"unavailable"' : 'credentialed run');
    const checked = await world.credentialed();
    expect(checked.of.http_canary.cause).toBe(cause);
    appendFileSync(world.gateway.journal, `${S}\n`);
    const commands = await Promise.all(
      [['check'], ['doctor', '--json'], ['accept']].map((command) => world.cli(command)),
    );
    const sent = (signal) => JSON.stringify(collector.taken(signal));
    await expect.poll(() => sent('metrics')).toMatch(/"check":"audit","cause":/);
    await expect.poll(() => sent('logs')).toContain('audit_broken');
    await expect.poll(() => sent('traces')).toContain(checked.report.trace_id);
    const pages = [await exporter.text(), await exporter.text('/')];
    const printed = [checked, ...commands, await exporter.stop()].flatMap(({ stdout, stderr }) => [stdout, stderr]);
    const exported = collector.requests.map(({ body }) => body.toString('latin1'));

    expect(collector.requests[0].headers.authorization).toContain(S);
    expect(
      [...printed, ...pages, ...exported, world.stateText()].filter((text) => /planted|s3cr3t/i.test(text)),
    ).toEqual([]);
  },
);
