import type { FastifyPluginAsync, FastifyReply } from 'fastify';
import { apiStatus } from './api-status.ts';
import { inTurn } from './limits.ts';
import type { PageData } from './page/context.ts';
import { type Page, pageHeaders, renderPage } from './page/frame.ts';
import { historyPage, reviewsPage } from './page/history.ts';
import { homePage } from './page/home.ts';
import { NO_SUCH_RUN, runPage } from './page/run.ts';

/** Short enough that no scrape is noticeably old, and long enough that a flood of them costs four renderings a second. */
const METRICS_CACHE_MS = 250;
const HEALTHY = 'The exporter is running. This says nothing about the gateway: see /metrics.\n';

export interface Sources {
  metrics(): Promise<string>;
  metricsType: string;
  page(): PageData;
  /** The bundle of `browser/`. */
  pageScript: string;
}

/** What the path's parameters and the query string hold. */
type Query = Partial<Record<string, string>>;
/** Undefined means that there is no such thing. */
type Render = (data: PageData, query: Query, reply: FastifyReply) => string | undefined;

function json(reply: FastifyReply, value: object): string {
  reply.headers({ 'content-type': 'application/json', 'cache-control': 'no-store' });
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function createRoutes(sources: Sources): FastifyPluginAsync {
  const headers = pageHeaders(sources.pageScript);
  let cached: { atMs: number; body: Promise<Buffer> } | undefined;

  function metrics(): Promise<Buffer> {
    const atMs = Date.now();
    if (!cached || Math.abs(atMs - cached.atMs) > METRICS_CACHE_MS)
      cached = { atMs, body: sources.metrics().then(Buffer.from) };
    return cached.body;
  }

  const page =
    (make: (data: PageData, query: URLSearchParams) => Page): Render =>
    (data, query, reply) => {
      const made = make(data, new URLSearchParams(query as Record<string, string>));
      reply.code(made === NO_SUCH_RUN ? 404 : 200).headers(headers);
      return renderPage(made, data, sources.pageScript);
    };

  const renderers: Record<string, Render> = {
    '/': page(homePage),
    '/history': page(historyPage),
    '/reviews': page(reviewsPage),
    '/runs/:id': page((data, query) => {
      const report = data.history.run(query.get('id') ?? '');
      return report ? runPage(data, report) : NO_SUCH_RUN;
    }),
    '/runs/:id.json': ({ history }, { id = '' }, reply) => {
      const report = history.run(id);
      return report && json(reply, report);
    },
    '/api/status': (data, _query, reply) => json(reply, apiStatus(data)),
  };

  return async (app) => {
    app.get('/metrics', (_request, reply) => {
      reply.type(sources.metricsType);
      return metrics();
    });
    app.get('/-/healthy', () => HEALTHY);
    for (const [path, render] of Object.entries(renderers)) {
      app.get<{ Params: Query; Querystring: Query }>(path, async (request, reply) => {
        const body = await inTurn(request, () =>
          render(sources.page(), { ...request.query, ...request.params }, reply),
        );
        return body ?? reply.callNotFound();
      });
    }
  };
}
