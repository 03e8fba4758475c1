import { deepStrictEqual } from 'node:assert';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { EVALUATION_SECONDS, EXPECTED_ALERTS, fleet, LAPTOPS, WEEK_SECONDS } from './fleet.ts';
import { backfill } from './history.ts';
import { startPrometheus } from './server.ts';

const EVALUATIONS = 5;
const BUDGET_SECONDS = EVALUATION_SECONDS / 10;

const Groups = z.object({
  groups: z.array(
    z.object({
      evaluationTime: z.number(),
      rules: z.array(z.object({ name: z.string(), health: z.string(), lastError: z.string().optional() })),
    }),
  ),
});
const Vector = z.object({
  result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) })),
});

async function api<T>(url: string, schema: z.ZodType<T>): Promise<T> {
  return z.object({ data: schema }).parse(await (await fetch(url)).json()).data;
}

/** The time that Prometheus itself reports for all groups together, once an interval. */
async function measure(url: string): Promise<number[]> {
  const seconds: number[] = [];
  // Until every laptop has been scraped and every group has run.
  await sleep(EVALUATION_SECONDS * 1000);
  while (seconds.length < EVALUATIONS) {
    await sleep(EVALUATION_SECONDS * 1000);
    const { groups } = await api(`${url}/api/v1/rules`, Groups);
    const broken = groups.flatMap(({ rules }) => rules).find(({ health }) => health !== 'ok');
    if (broken) throw new Error(`${broken.name} did not evaluate: ${broken.lastError}`);
    seconds.push(groups.reduce((sum, { evaluationTime }) => sum + evaluationTime, 0));
  }
  return seconds.toSorted((a, b) => a - b);
}

async function report(url: string, samples: number): Promise<void> {
  const seconds = await measure(url);
  const query = async (expr: string) =>
    (await api(`${url}/api/v1/query?${new URLSearchParams({ query: expr })}`, Vector)).result;
  const perLaptop = async (selector: string) => Number((await query(`count(${selector}) / ${LAPTOPS}`))[0]?.value[1]);

  // A fast evaluation that finds the wrong alerts is no result.
  const firing = await query('count by (alertname) (ALERTS{alertstate="firing"})');
  deepStrictEqual(
    Object.fromEntries(firing.map(({ metric, value }) => [metric.alertname, Number(value[1])])),
    EXPECTED_ALERTS,
  );

  const slowest = Math.max(...seconds);
  const build = await api(`${url}/api/v1/status/buildinfo`, z.object({ version: z.string() }));
  console.table({
    machine: `${cpus().length} × ${cpus()[0]?.model}, Prometheus ${build.version}`,
    laptops: LAPTOPS,
    'samples of history': samples,
    'agent_gateway_ series per laptop': await perLaptop('{__name__=~"agent_gateway_.+"}'),
    'recorded series per laptop': await perLaptop('{__name__=~"agent_gateway:.+"}'),
    'median evaluation (s)': seconds[Math.floor(EVALUATIONS / 2)]?.toFixed(2),
    'slowest evaluation (s)': slowest.toFixed(2),
    'budget (s)': BUDGET_SECONDS,
  });
  if (slowest >= BUDGET_SECONDS) process.exitCode = 1;
}

const dir = mkdtempSync(join(tmpdir(), 'agent-gateway-bench-'));
try {
  const end = Math.floor(Date.now() / 60_000) * 60;
  const kinds = fleet(end - WEEK_SECONDS);
  console.error('Writing a week of history, then measuring for six minutes.');
  const samples = backfill(dir, kinds, end - WEEK_SECONDS, end);
  const { url, child } = await startPrometheus(dir, kinds);
  const closed = once(child, 'close');
  try {
    await report(url, samples);
  } finally {
    child.kill();
    await closed;
  }
} finally {
  rmSync(dir, { recursive: true, force: true });
}
