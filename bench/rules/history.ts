import { execFileSync } from 'node:child_process';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Sample, seriesOf } from '../../test/alerts/laptop.ts';
import { RULES } from '../../test/alerts/rules.ts';
import { EVALUATION_SECONDS, type Kind, SCRAPE_SECONDS } from './fleet.ts';

export const BLOCK_HOURS = 18;
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const LEAST_SECONDS = 600;

/**
 * How far back any rule reads each metric. Older samples are never opened and cannot change the time,
 * and writing a week of every series would take a billion samples.
 */
function reach(): Map<string, number> {
  const seconds = new Map<string, number>();
  const text = RULES.map(({ expr }) => expr).join('\n');
  for (const [, name = '', count, unit = ''] of text.matchAll(/([\w:]+)(?:\{[^}]*\})?\[(\d+)([smhd])\]/g)) {
    seconds.set(name, Math.max(seconds.get(name) ?? 0, Number(count) * (UNIT_SECONDS[unit] ?? Number.NaN)));
  }
  return seconds;
}

function recorded({ finding }: Kind, time: number): Sample[] {
  if (time % EVALUATION_SECONDS !== 0) return [];
  const seen = { name: 'agent_gateway:laptop:seen_at', labels: {}, value: time };
  return finding ? [seen, { name: 'agent_gateway:finding:seen_at', labels: finding, value: time }] : [seen];
}

/** Writes the fleet's past into `dir/data` as Prometheus blocks, and gives the number of samples. */
export function backfill(dir: string, kinds: Kind[], start: number, end: number): number {
  const reaches = reach();
  const file = join(dir, 'block.om');
  let total = 0;
  // One block at a time, because promtool reads its whole input again for each block.
  for (let time = start; time < end; ) {
    const blockEnd = Math.min(end, (Math.floor(time / (BLOCK_HOURS * 3600)) + 1) * BLOCK_HOURS * 3600);
    const fd = openSync(file, 'w');
    for (; time < blockEnd; time += SCRAPE_SECONDS) {
      for (const kind of kinds) {
        kind.laptop.advanceTo(time);
        if (!kind.laptop.reporting) continue;
        const wanted = [...kind.laptop.samples(), ...recorded(kind, time)].filter(
          ({ name }) => end - time <= Math.max(reaches.get(name) ?? 0, LEAST_SECONDS),
        );
        const lines = wanted.map(
          (sample) => `${seriesOf(sample, { job: 'macs', instance: '@' })} ${sample.value} ${time}\n`,
        );
        const parts = lines.join('').split('@');
        writeFileSync(fd, kind.instances.map((instance) => parts.join(instance)).join(''));
        total += lines.length * kind.instances.length;
      }
    }
    writeFileSync(fd, '# EOF\n');
    closeSync(fd);
    const options = ['--quiet', `--max-block-duration=${BLOCK_HOURS}h`];
    execFileSync('promtool', ['tsdb', 'create-blocks-from', ...options, 'openmetrics', file, join(dir, 'data')]);
  }
  rmSync(file);
  return total;
}
