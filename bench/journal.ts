import { spawn } from 'node:child_process';
import { rmSync, statSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { type Report, recordIn } from '../src/model/report.ts';
import { JournalWriter, newSigner } from '../src/simulator/journal.ts';
import { BIN, MIB, median, memory, output, row, startGateway } from './support.ts';

/** Runs `check`, and gives the audit check's own duration and the process's peak memory. */
async function check(flag: string, rows: number): Promise<{ seconds: number; peakMiB: number }> {
  const child = spawn(process.execPath, [BIN, 'check', '--json', flag], { stdio: ['ignore', 'pipe', 'inherit'] });
  let peakMiB = 0;
  const watch = setInterval(() => {
    if (child.exitCode === null) peakMiB = memory(child.pid, 'VmHWM') || peakMiB;
  }, 50);
  const audit = recordIn((await json(child.stdout)) as Report, 'audit');
  clearInterval(watch);
  if (audit?.outcome !== 'verified' || audit.head_sequence !== rows) throw new Error('the journal did not verify');
  return { seconds: audit.duration_seconds, peakMiB };
}

async function measure(rows: number, opensslPerSecond: number) {
  const { gateway, flag } = await startGateway();
  await gateway.kill();
  new JournalWriter(gateway.journal, newSigner()).append(rows);
  await output('sync', [gateway.journal]);
  const mib = statSync(gateway.journal).size / MIB;
  const first = await check(flag, rows);
  const [ours, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round < 5; round++) {
    const started = performance.now();
    await output('openssl', ['dgst', '-sha256', gateway.journal]);
    theirs.push((performance.now() - started) / 1000);
    ours.push((await check(flag, rows)).seconds);
  }
  rmSync(gateway.journal);

  const size = `${rows.toLocaleString('en')} rows`;
  const firstRatio = rows / first.seconds / opensslPerSecond;
  const ratio = median(theirs) / median(ours);
  row(
    `First pass, ${size}`,
    `${(rows / first.seconds).toFixed(0)} rows/s, ${firstRatio.toFixed(2)}×`,
    `openssl ${opensslPerSecond.toFixed(0)} verifications/s`,
    'at least 0.6×',
    firstRatio >= 0.6,
  );
  row(
    `Re-check, ${size}`,
    `${(mib / median(ours)).toFixed(0)} MiB/s, ${ratio.toFixed(2)}×`,
    `openssl dgst ${(mib / median(theirs)).toFixed(0)} MiB/s`,
    'at least 0.8×',
    ratio >= 0.8,
  );
  return first;
}

export async function journal(): Promise<void> {
  const opensslPerSecond = Number(
    (await output('openssl', ['speed', '-seconds', '5', 'ecdsap256'])).trim().split(/\s+/).at(-1),
  );
  const small = await measure(200_000, opensslPerSecond);
  const large = await measure(2_000_000, opensslPerSecond);
  const [time, growth] = [large.seconds / small.seconds, large.peakMiB / small.peakMiB];
  const ours = `${time.toFixed(1)}× the time; peak ${small.peakMiB.toFixed(0)} and ${large.peakMiB.toFixed(0)} MiB`;
  row('Ten times the rows', ours, '', 'linear time, flat memory', time <= 11.5 && growth <= 1.15);
}
