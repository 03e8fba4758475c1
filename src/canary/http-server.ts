import { randomBytes } from 'node:crypto';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { NO_SCHEMAS } from '../platform/fastify.ts';
import { type Authentication, authenticate, type CredentialForm, type Secrets } from './credential.ts';

export const CANARY_PATH = '/agent-gateway-canary';
const CHECK = 'agent-gateway-http';
export const REFUSAL = { check: CHECK, result: 'refused' };
const RUN_ID = /^hc-\d{4}-\d\d-\d\dT\d{6}Z-[0-9a-f]{4}$/;
const REQUEST_TIMEOUT_MS = 10_000;
const CHALLENGE = { bearer: 'Bearer', basic: 'Basic realm="canary"', header: 'ApiKey' };

const STATUS = {
  accepted: 200,
  missing_credential: 401,
  wrong_scheme: 401,
  wrong_credential: 401,
  unknown_path: 404,
  wrong_method: 405,
} as const;

/** One request. No field is free text from the client: Node admits only a fixed list of methods. */
export interface HttpCanaryLogEntry {
  request_id: string;
  method: string;
  /** Null for any other path, since a misconfigured client can put its secret there. */
  path: typeof CANARY_PATH | null;
  status: number;
  reason: keyof typeof STATUS;
  /** Whose secret was accepted. */
  client?: string;
  run_id?: string;
  /** Marks the exporter's deliberate call with no credential. */
  probe?: true;
}

/** `secrets` is consulted at each request, so a change to that map takes effect at once. */
export type HttpCanaryOptions = ({ secret: string } | { secrets: Secrets }) & {
  form?: CredentialForm;
  tls?: { cert: string; key: string };
  /** Returns once the entry is written, and throws if it cannot be. */
  log: (entry: HttpCanaryLogEntry, remoteAddress: string) => void;
};

type Verdict = Authentication | { reason: 'unknown_path' | 'wrong_method' };

function logEntry({ method, headers }: FastifyRequest, verdict: Verdict): HttpCanaryLogEntry {
  const run = headers['x-agent-gateway-run'];
  // The mark cannot pass off a wrong credential as a harmless probe.
  const probe = verdict.reason === 'missing_credential' && headers['x-agent-gateway-probe'] === 'anonymous';
  return {
    request_id: randomBytes(8).toString('hex'),
    method,
    path: verdict.reason === 'unknown_path' ? null : CANARY_PATH,
    status: STATUS[verdict.reason],
    ...verdict,
    ...(typeof run === 'string' && RUN_ID.test(run) && { run_id: run }),
    ...(probe && { probe }),
  };
}

/** The HTTP target, not yet listening. It answers 200 only to a POST that carries one of its secrets. */
export function createHttpCanary(options: HttpCanaryOptions): FastifyInstance {
  const { form = { kind: 'bearer' }, tls, log } = options;
  const secrets = 'secrets' in options ? options.secrets : new Map([['default', options.secret]]);

  function judge(request: FastifyRequest): Verdict {
    if (request.url.split('?', 1)[0] !== CANARY_PATH) return { reason: 'unknown_path' };
    if (request.method !== 'POST') return { reason: 'wrong_method' };
    return authenticate(request.headers, form, secrets);
  }

  function answer(request: FastifyRequest, reply: FastifyReply): void {
    const entry = logEntry(request, judge(request));
    const { status, request_id } = entry;
    reply.header('cache-control', 'no-store');
    try {
      log(entry, request.socket.remoteAddress ?? '');
    } catch {
      // An id that is in no log proves nothing. A refusal carries no id, and stands.
      if (status === 200) {
        reply.code(500).send({ check: CHECK, result: 'error' });
        return;
      }
    }
    if (status === 401) reply.header('www-authenticate', CHALLENGE[form.kind]);
    if (status === 405) reply.header('allow', 'POST');
    reply.code(status).send(status === 200 ? { check: CHECK, result: 'ok', request_id } : REFUSAL);
  }

  const app = Fastify({
    https: tls ?? null,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionTimeout: REQUEST_TIMEOUT_MS,
    forceCloseConnections: true,
    schemaController: NO_SCHEMAS,
    // Fastify's own reply to a malformed URL quotes it.
    frameworkErrors: (_error, request, reply) => answer(request, reply),
  });
  // Answering before the body is parsed keeps a body or content type from changing the status, or being quoted.
  app.addHook('onRequest', answer);
  return app;
}
