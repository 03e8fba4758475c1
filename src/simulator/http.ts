import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Result, Settings } from './settings.ts';

export function upstreamDown(reason: string): Result {
  return { ok: false, error_code: 'SALLYPORT_UPSTREAM_DOWN', reason };
}

/** The simulator reaches no host but this one. Any other name does not resolve. */
export function isLocal(host: string): boolean {
  return host === 'localhost' || host === '127.0.0.1';
}

function bodyOf(content: string): Record<string, unknown> {
  try {
    return { json: JSON.parse(content) };
  } catch {
    return { body: content };
  }
}

function reasonFor(error: NodeJS.ErrnoException, url: URL): string {
  if (error.name === 'AbortError' || error.name === 'TimeoutError')
    return 'httpexec: request exceeded its hard deadline';
  const tls = /CERT|SSL|TLS|SIGNATURE|EPROTO/.test(error.code ?? '');
  const code = error.code === 'ECONNREFUSED' ? -1004 : tls ? -1202 : -1005;
  return `Error Domain=NSURLErrorDomain Code=${code} "${error.message}" UserInfo={NSErrorFailingURLKey=${url}}`;
}

/** Really sends the request, with the key that is bound to its host. */
export async function httpAction(method: string, url: URL, settings: Settings): Promise<Result> {
  const key = settings.keys[url.hostname];
  if (!isLocal(url.hostname)) {
    if (key && url.protocol === 'http:')
      return upstreamDown(`httpexec: HTTPS is required for credentials sent to ${url.hostname}`);
    return upstreamDown(`httpexec: lookup ${url.hostname}: no such host`);
  }
  if (!key)
    return { ok: false, error_code: 'SALLYPORT_BLOCKED', reason: `${url.hostname} is private and has no bound key` };
  const signal = AbortSignal.timeout(settings.httpDeadlineMs);
  try {
    const options = {
      method,
      signal,
      agent: false,
      family: 4,
      ca: settings.ca,
      headers: { authorization: `Bearer ${key}` },
    };
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, options).end();
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    request.on('error', () => {});
    const status = response.statusCode ?? 0;
    // With a key, no redirect is followed.
    const refused = status >= 300 && status < 400;
    return {
      ok: true,
      output: { status, final_url: url.href, cross_host_redirect_refused: refused, ...bodyOf(await text(response)) },
    };
  } catch (error) {
    return upstreamDown(reasonFor(signal.aborted ? signal.reason : error, url));
  }
}
