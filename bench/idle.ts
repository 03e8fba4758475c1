import { setTimeout as delay } from 'node:timers/promises';
import { cpuSeconds, median, memory, row, startBareNode, startExporter, startGateway } from './support.ts';

const SCRAPE_SECONDS = 15;
const WARM_UP_SECONDS = 75;
const MEASURED_SECONDS = 300;

export async function start(): Promise<void> {
  const { gateway, flag } = await startGateway();
  const [ours, bare]: [number[], number[]] = [[], []];
  for (let round = 0; round < 11; round++) {
    for (const [times, begin] of [
      [ours, () => startExporter(flag)],
      [bare, startBareNode],
    ] as const) {
      const server = await begin();
      times.push(server.startMs);
      await server.stop();
    }
  }
  const ratio = median(ours) / median(bare);
  row(
    'Start to first scrape',
    `${median(ours).toFixed(0)} ms, ${ratio.toFixed(1)}×`,
    `bare Node ${median(bare).toFixed(0)} ms`,
    'at most 5×',
    ratio <= 5,
  );
  await gateway.kill();
}

export async function idle(): Promise<void> {
  const { gateway, flag } = await startGateway();
  await gateway.addRows(10_000);
  const servers = [await startExporter(flag), await startBareNode()];
  const [exporter, bare] = servers.map(({ child }) => child.pid);
  const scrapeFor = async (seconds: number) => {
    for (let left = seconds; left > 0; left -= SCRAPE_SECONDS) {
      await Promise.all([...servers.map(async ({ url }) => (await fetch(url)).text()), delay(SCRAPE_SECONDS * 1000)]);
    }
  };
  await scrapeFor(WARM_UP_SECONDS);
  const before = cpuSeconds(exporter);
  await scrapeFor(MEASURED_SECONDS);
  const after = cpuSeconds(exporter);

  const [rss, bareRss] = [memory(exporter), memory(bare)];
  row(
    'Idle RSS',
    `${rss.toFixed(1)} MiB, +${(rss - bareRss).toFixed(1)}`,
    `bare Node ${bareRss.toFixed(1)} MiB`,
    'at most +32 MiB',
    rss - bareRss <= 32,
  );
  const percent = (part: keyof typeof after) => (100 * (after[part] - before[part])) / MEASURED_SECONDS;
  const total = percent('own') + percent('ended') + percent('running');
  const parts = `exporter ${percent('own').toFixed(3)}, pgrep ${percent('ended').toFixed(3)}, simulated sp ${percent('running').toFixed(3)}`;
  row('Idle CPU, children included', `${total.toFixed(3)}% (${parts})`, '', 'at most 0.1%', total <= 0.1);
  await Promise.all([...servers.map((server) => server.stop()), gateway.kill()]);
}
