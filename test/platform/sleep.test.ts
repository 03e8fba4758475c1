import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ROOT } from '../support/system.ts';
import { startWorld } from '../support/world.ts';

const capabilities = (list) => `echo 'Current System Capabilities are: ${list} '`;
const WAKE = 'last_wake_timestamp_seconds';

async function serveOnLinuxClocks(world) {
  const slept = join(world.dir, 'slept');
  writeFileSync(slept, '');
  const exporter = await world.serve([], {
    nodeFlags: ['--require', join(ROOT, 'test/platform/uptime.cjs')],
    env: { SLEPT_FILE: slept },
  });
  return Object.assign(exporter, { sleepAnHour: () => appendFileSync(slept, '.') });
}

test("with macOS's clocks, a deadline that expires in sleep is no failure", async () => {
  const world = await startWorld({ gateway: { timeout_seconds: 4 } });
  const [hung, sp] = [join(world.dir, 'hung'), world.gateway.sp];
  world.configure({
    gateway: { sp: world.standIn('sp', `[ -e '${hung}' ] && exec '${sp}' "$@"; touch '${hung}'; exec sleep 60`) },
  });
  const exporter = await world.serve();
  await expect.poll(() => existsSync(hung)).toBe(true);
  // A stopped process is like a sleeping Mac: every clock runs on, and overdue timers fire together.
  exporter.child.kill('SIGSTOP');
  const stoppedAt = Date.now() / 1000;
  await delay(7000);
  exporter.child.kill('SIGCONT');
  await expect.poll(exporter.states).toMatchObject({ mcp: 'ready' });
  expect(exporter.stderr).not.toContain('unavailable');
  expect(await exporter.metric(WAKE)).toBeGreaterThan(stoppedAt + 6);
});

test("with Linux's clocks, a wake brings a fresh run and the sleep is not awake time", async () => {
  const world = await startWorld({ unattended: { interval_seconds: 3600 } });
  world.standIn('sysctl', "echo '{ sec = 1788538230, usec = 201182 } Fri Sep  4 16:10:30 2026'");
  world.standIn('pmset', 'echo unreadable; exit 1');
  const exporter = await serveOnLinuxClocks(world);
  await expect.poll(exporter.metrics).toMatchObject({ audit_verified: 1, [WAKE]: 1788538230 });
  await world.gateway.vault('unlock');
  exporter.sleepAnHour();
  await expect.poll(exporter.states).toMatchObject({ vault: 'ready' });
  const metrics = await exporter.metrics();
  expect(metrics[WAKE]).not.toBe(1788538230);
  expect(metrics.awake_seconds_total).toBeLessThan(3600);
  expect(metrics.fully_awake).toBe(1);
});

test('a dark wake counts no failing time and starts no app, and the full wake does', async () => {
  const world = await startWorld({ gateway: { launch: true }, unattended: { interval_seconds: 0.2 } });
  world.standIn('open', 'exit 1');
  world.standIn('pmset', capabilities('CPU Graphics Audio Network'));
  const exporter = await serveOnLinuxClocks(world);
  await expect.poll(exporter.states).toMatchObject({ app: 'ready' });
  world.standIn('pmset', capabilities('CPU Network'));
  exporter.sleepAnHour();
  await expect.poll(() => exporter.metric('fully_awake')).toBe(0);
  await world.gateway.kill();
  await expect.poll(exporter.states).toMatchObject({ app: 'unavailable' });
  await delay(1000);
  const failing = 'check_failing_awake_seconds{check="app"}';
  expect(await exporter.metrics()).toMatchObject({ [failing]: 0, app_launches_total: 0 });

  world.standIn('pmset', capabilities('CPU Graphics Audio Network'));
  await expect.poll(() => exporter.metric(failing)).toBeGreaterThan(1);
  await expect.poll(() => exporter.metric('app_launches_total')).toBe(3);
  const before = await exporter.metric(failing);
  await exporter.stop();
  expect(await (await world.serve()).metric(failing)).toBeGreaterThanOrEqual(before);
});
