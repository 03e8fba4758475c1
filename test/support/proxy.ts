import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';

/** A proxy that takes only CONNECT, and leads every name to loopback. `status` is its answer, or null for silence. */
export async function startProxy({ login, status = 200 } = {}) {
  const proxy = { calls: [], open: new Set() };
  const server = createServer((_, reply) => reply.writeHead(405).end());
  server.on('connect', ({ url, headers }, client) => {
    proxy.calls.push(url);
    proxy.open.add(client);
    client.on('error', () => {}).on('end', () => client.destroy());
    client.on('close', () => proxy.open.delete(client));
    if (status === null) return client.resume();
    const answer = login && headers['proxy-authorization'] !== `Basic ${btoa(login)}` ? 407 : status;
    if (answer !== 200) return client.end(`HTTP/1.1 ${answer} No\r\ncontent-length: 0\r\n\r\n`);
    const target = connect(Number(url.split(':').at(-1)), '127.0.0.1').on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(target).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const client of proxy.open) client.destroy();
  });
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}

/** The same server under a name that only the proxy knows. */
export const behindProxy = (url) => url.replace('127.0.0.1', 'server.test');
