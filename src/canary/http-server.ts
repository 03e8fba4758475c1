import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';

export const CANARY_PATH = '/agent-gateway-canary';
const CHECK = 'agent-gateway-http';
const REQUEST_TIMEOUT_MS = 10_000;

const STATUS = {
  accepted: 200,
  missing_credential: 401,
  wrong_scheme: 401,
  wrong_credential: 401,
  unknown_path: 404,
  wrong_method: 405,
} as const;

type Reason = keyof typeof STATUS;

/** One request. No field is free text from the client: Node admits only a fixed list of methods. */
export interface HttpCanaryLogEntry {
  request_id: string;
  method: string;
  /** Null for any other path, since a misconfigured client can put its secret there. */
  path: typeof CANARY_PATH | null;
  status: number;
  reason: Reason;
}

export interface HttpCanaryOptions {
  secret: string;
  tls?: { cert: string | Buffer; key: string | Buffer };
  log: (entry: HttpCanaryLogEntry) => void;
}

// Digests have one length, so comparing them reveals neither the secret's content nor its length.
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

function judge(request: FastifyRequest, expected: Buffer): Reason {
  if (request.url.split('?', 1)[0] !== CANARY_PATH) return 'unknown_path';
  if (request.method !== 'POST') return 'wrong_method';
  const { authorization } = request.headers;
  if (!authorization) return 'missing_credential';
  const token = /^Bearer +(.+)$/i.exec(authorization)?.[1];
  if (token === undefined) return 'wrong_scheme';
  return timingSafeEqual(digest(token), expected) ? 'accepted' : 'wrong_credential';
}

/** The HTTP target, not yet listening. It answers 200 only to a POST that carries `secret` as a bearer token. */
export function createHttpCanary({ secret, tls, log }: HttpCanaryOptions): FastifyInstance {
  const expected = digest(secret);

  function answer(request: FastifyRequest, reply: FastifyReply): void {
    const reason = judge(request, expected);
    const status = STATUS[reason];
    const id = randomBytes(8).toString('hex');
    const path = reason === 'unknown_path' ? null : CANARY_PATH;
    try {
      log({ request_id: id, method: request.method, path, status, reason });
    } catch {
      // An id that is in no log proves nothing.
      reply.code(500).send({ check: CHECK, result: 'error' });
      return;
    }
    reply.code(status).header('cache-control', 'no-store');
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    if (status === 405) reply.header('allow', 'POST');
    reply.send(status === 200 ? { check: CHECK, result: 'ok', request_id: id } : { check: CHECK, result: 'refused' });
  }

  const app = Fastify({
    https: tls ?? null,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionTimeout: REQUEST_TIMEOUT_MS,
    forceCloseConnections: true,
    // Fastify's own reply to a malformed URL quotes it.
    frameworkErrors: (_error, request, reply) => answer(request, reply),
  });
  // Answering before the body is parsed keeps a body or content type from changing the status, or being quoted.
  app.addHook('onRequest', answer);
  return app;
}
