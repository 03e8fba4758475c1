import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { resolveConfig } from '../../src/config/load.ts';
import { readHeaders } from '../../src/config/otlp.ts';
import { destinationsOf } from '../../src/config/otlp-destinations.ts';
import { configSchema } from '../../src/config/schema.ts';
import { tempDir } from '../support/system.ts';

// These addresses are only worked out. Nothing is sent.
const [A, B] = ['https://a.example', 'https://b.example'];
const all = (base) => ['metrics', 'logs', 'traces'].map((signal) => `${base}/v1/${signal}`);
const ENDPOINT = 'OTEL_EXPORTER_OTLP_ENDPOINT';

afterEach(() => vi.unstubAllEnvs());

function load(sections, env = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const config = resolveConfig(configSchema.parse(sections));
  return { ...config, destinations: destinationsOf(config) };
}

test.each([
  [{}, {}, []],
  [{ otlp: { instance: 'x' } }, { OTEL_LOGS_EXPORTER: 'otlp', [ENDPOINT]: '' }, []],
  [{ otlp: { endpoint: `${A}/otlp/` } }, {}, all(`${A}/otlp`)],
  [{ otlp: { endpoint: `${A}/v1/traces/` } }, {}, all(A)],
  [{ otlp: { endpoint: `${A}/o/v1/metrics?t=1`, signals: ['metrics'] } }, {}, [`${A}/o/v1/metrics?t=1`]],
  [{ tracing: { endpoint: A } }, {}, [`${A}/v1/traces`]],
  [{ otlp: { endpoint: A, signals: ['logs'] }, tracing: { endpoint: B } }, {}, [`${A}/v1/logs`, `${B}/v1/traces`]],
  [{ tracing: { endpoint: A } }, { [ENDPOINT]: B }, all(B)],
  [{ otlp: { signals: ['logs'] } }, { [ENDPOINT]: B }, [`${B}/v1/logs`]],
  [{}, { OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${B}/mine` }, [`${B}/mine`]],
  [{ otlp: { endpoint: A } }, { OTEL_METRICS_EXPORTER: 'NONE', OTEL_TRACES_EXPORTER: 'zipkin' }, [`${A}/v1/logs`]],
  [{ otlp: { endpoint: A } }, { OTEL_SDK_DISABLED: 'True' }, []],
])('%j with %j sends to %j', (sections, env, urls) => {
  expect(load(sections, env).destinations.map(({ url }) => url)).toEqual(urls);
});

test("a signal's own variable comes before the general one, and a wrong value is named and ignored", () => {
  const { destinations, warnings } = load(
    { otlp: { endpoint: A } },
    {
      OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
      OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_LOGS_TIMEOUT: '500',
      OTEL_EXPORTER_OTLP_TRACES_TIMEOUT: '5s',
      OTEL_RESOURCE_ATTRIBUTES: 'team',
    },
  );
  expect(destinations).toMatchObject([
    { fault: expect.stringContaining('grpc'), timeoutMs: 10_000 },
    { fault: undefined, json: true, timeoutMs: 500 },
    { timeoutMs: 10_000 },
  ]);
  expect(warnings.map((warning) => /OTEL_\w+/.exec(warning)[0])).toEqual([
    'OTEL_EXPORTER_OTLP_PROTOCOL',
    'OTEL_EXPORTER_OTLP_TRACES_TIMEOUT',
    'OTEL_RESOURCE_ATTRIBUTES',
  ]);
});

test.each([
  ['Authorization: Bearer s3cr3t', 1],
  ['a=%zzs3cr3t', 1],
  ['Authorization=Basic%20s3cr3t==, x-org=1', 0],
])('the headers variable %j gets %d warnings, which do not quote it', (value, count) => {
  const { warnings } = load({ otlp: { endpoint: A } }, { OTEL_EXPORTER_OTLP_LOGS_HEADERS: value });
  expect([warnings.length, warnings.join().includes('s3cr3t')]).toEqual([count, false]);
});

test('headers go over plain HTTP only to loopback', () => {
  const [endpoint, headers_file] = ['http://a.example', 'headers'];
  const fault = (...args) => load(...args).destinations[0].fault;
  expect(() => load({ otlp: { endpoint, headers_file } })).toThrow('must use https');
  expect(() => load({ otlp: { headers_file }, tracing: { endpoint } })).toThrow('must use https');
  expect(fault({ otlp: { endpoint } })).toBeUndefined();
  expect(fault({ otlp: { endpoint: 'http://localhost:4318', headers_file } })).toBeUndefined();
  expect(fault({ otlp: { headers_file } }, { [ENDPOINT]: endpoint })).toMatch('must use https');
  expect(fault({}, { [ENDPOINT]: 'http://user:secret@a.example' })).toMatch('must use https');
  expect(fault({}, { [ENDPOINT]: endpoint, OTEL_EXPORTER_OTLP_HEADERS: 'a=b' })).toMatch('must use https');
});

function headersIn(content) {
  const file = join(tempDir(), 'headers');
  writeFileSync(file, content);
  return readHeaders(file);
}

test.each([
  'Authorization=Basic YQ==\nX-Org=1',
  '\ufeff# Grafana\r\n\r\nAuthorization = "Basic YQ==" \r\nX-Org=1\r\n',
  'Authorization: Basic YQ==\nx-org: 1\n',
  'Authorization=Basic%20YQ==\nX-Org=1\n',
  'Authorization=Basic%20YQ%3D%3D,X-Org=1',
  'Authorization=Basic YQ==, X-Org=1',
  '"Authorization=Basic%20YQ==,X-Org=1"',
  'export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Basic%20YQ==,X-Org=1"',
])('the headers file %j is read as meant', (content) => {
  expect(headersIn(content)).toEqual({ authorization: 'Basic YQ==', 'x-org': '1' });
});

test.each([
  ['Authorization=Api-Token%20abc', 'Api-Token abc'],
  ['Authorization=100%+a,b', '100%+a,b'],
  ['Authorization=a,YQ==', 'a,YQ=='],
  ['Authorization: Digest a=%41, b="2"', 'Digest a=%41, b="2"'],
])('the line %j is one header', (line, authorization) => {
  expect(headersIn(line)).toEqual({ authorization });
});

test.each([
  ['s3cr3t==', 'line 1 must be Name=value'],
  ['a=b\nBearer s3cr3t', 'line 2 must be Name=value'],
  ['OTEL_EXPORTER_OTLP_ENDPOINT=s3cr3t', 'line 1 must be Name=value'],
  ['\na=s3cr3t%0D%0AHost: b', 'line 2 must be Name=value'],
  ['a=“s3cr3t”', 'line 1 must be Name=value, in plain ASCII'],
  [Buffer.from('a=s3cr3t', 'utf16le'), 'line 1 must be Name=value, in plain ASCII'],
  ['# s3cr3t\n', 'holds no header'],
  ['a=s3cr3t\n'.repeat(8000), 'at most 64 KiB'],
])('a wrong headers file is refused without being quoted (%#)', (content, words) => {
  expect(() => headersIn(content)).toThrow(words);
  expect(() => headersIn(content)).not.toThrow('s3cr3t');
});

test.each(['$'.concat('{HOSTNAME}'), 'mac-$SERIALNUMBER', '$(hostname)', '{{ serial }}', '%SerialNumber%', '<name>'])(
  'the leftover template %s is refused',
  (template) => {
    expect(() => load({ otlp: { instance: template } })).toThrow('use otlp.instance_from');
    expect(() => load({ otlp: { attributes: { owner: template } } })).toThrow('holds a template');
  },
);

test.each([
  [{ instance: 'a', instance_from: 'serial' }, 'remove one of them'],
  [{ attributes: { 'service.instance.id': 'a' } }, 'is set by the exporter'],
  [{ cert_file: 'a.pem' }, 'needs otlp.key_file'],
])('otlp: %j is refused', (otlp, words) => {
  expect(() => load({ otlp })).toThrow(words);
});

test('each machine finds its own name, and one that cannot is given no other', () => {
  const PATH = tempDir();
  const standIn = (name, output) => writeFileSync(join(PATH, name), `#!/bin/sh\necho '${output}'`, { mode: 0o755 });
  const nameFrom = (instance_from) => load({ otlp: { instance_from } }, { PATH }).otlp.instance;
  standIn('scutil', 'Local-Name');
  standIn(
    'ioreg',
    '+-o J314sAP\n  {\n    "IOPlatformUUID" = "1-2"\n    "IOPlatformSerialNumber" = "C02XK0AAJG5J"\n  }',
  );
  expect(nameFrom('hostname')).toBe(process.platform === 'darwin' ? 'Local-Name' : hostname());
  expect(nameFrom('serial')).toBe('C02XK0AAJG5J');
  standIn('ioreg', '"IOPlatformSerialNumber" = ""');
  expect(() => nameFrom('serial')).toThrow('does not tell its serial');
});
