import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { onTestFinished } from 'vitest';

const SCHEMA = protobuf.loadSync(fileURLToPath(new URL('otlp.proto', import.meta.url)));
const KEYS = {
  metrics: ['resourceMetrics', 'scopeMetrics', 'metrics'],
  logs: ['resourceLogs', 'scopeLogs', 'logRecords'],
  traces: ['resourceSpans', 'scopeSpans', 'spans'],
};

function plain(value) {
  if (value.arrayValue) return (value.arrayValue.values ?? []).map(plain);
  if (value.kvlistValue) return flat(value.kvlistValue.values);
  return value.intValue === undefined ? Object.values(value)[0] : Number(value.intValue);
}
const flat = (pairs = []) => Object.fromEntries(pairs.map(({ key, value }) => [key, plain(value)]));

/** The same for both encodings: attributes as objects, ids in hex, and times in milliseconds. */
function simplify(node, key = '') {
  if (key === 'attributes') return flat(node);
  if (key === 'body') return plain(node);
  if (key.endsWith('UnixNano')) return Number(BigInt(node) / 1000n) / 1000;
  if (node instanceof Uint8Array) return Buffer.from(node).toString('hex');
  if (Array.isArray(node)) return node.map((item) => simplify(item));
  if (typeof node !== 'object') return node;
  return Object.fromEntries(Object.entries(node).map(([name, inner]) => [name, simplify(inner, name)]));
}

/** The metrics, log records or spans of a request, each with its `resource` and `scope`. */
function decode(signal, headers, body) {
  if (!KEYS[signal]) return [];
  const type = SCHEMA.lookupType(signal);
  const json = headers['content-type'] === 'application/json';
  const data = simplify(json ? JSON.parse(body) : type.toObject(type.decode(body), { longs: String }));
  const [resources, scopes, items] = KEYS[signal];
  return (data[resources] ?? []).flatMap((group) =>
    (group[scopes] ?? []).flatMap(({ scope, [items]: list = [] }) =>
      list.map((item) => ({ ...item, scope, resource: group.resource.attributes })),
    ),
  );
}

/**
 * An OTLP/HTTP receiver that keeps what it is sent. `collector.answer` can be changed at any time. It is a status,
 * null for silence, or a function from the request to a status or to `{ status, headers, body }`.
 */
export async function startCollector({ status = 200, tls } = {}) {
  const requests = [];
  const collector = {
    answer: status,
    requests,
    of: (signal) => requests.filter((request) => request.signal === signal),
    /** What was answered with a 200, in order. */
    taken: (signal) => collector.of(signal).flatMap((request) => (request.status === 200 ? request.items : [])),
    events: (type) => collector.taken('logs').filter(({ eventName }) => eventName === `agent_gateway.${type}`),
  };
  async function receive(incoming, response) {
    const { url: path, headers } = incoming;
    const raw = await buffer(incoming).catch(() => undefined);
    if (!raw) return;
    const body = headers['content-encoding'] === 'gzip' ? gunzipSync(raw) : raw;
    const signal = /(\w+)(\?.*)?$/.exec(path)?.[1];
    const request = { path, headers, body, signal, items: decode(signal, headers, body) };
    if (!headers['content-length']) return response.writeHead(411).end();
    const answer = typeof collector.answer === 'function' ? collector.answer(request) : collector.answer;
    const reply = typeof answer === 'number' ? { status: answer } : answer;
    requests.push({ ...request, status: reply?.status });
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
  }
  const server = (tls ? createTlsServer(tls, receive) : createServer(receive)).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return Object.assign(collector, { url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}` });
}
