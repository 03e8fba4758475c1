import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CHECK_TITLES, CHECKS, isCredentialed as lasts } from '../../src/checks/registry.ts';
import { HEALTHY } from '../alerts/condition.ts';
import { DAY, HOUR } from '../alerts/scenarios/habits.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { ROOT, tempDir } from '../support/system.ts';
import { at, backfillDay } from './day.ts';
import { viewer } from './grafana.ts';

const PANELS = ['gateway', 'fleet']
  .flatMap((name) => JSON.parse(readFileSync(join(ROOT, `dashboards/${name}.json`), 'utf8')).panels)
  .filter(({ type }) => type !== 'row');
const panel = (title) => PANELS.find((candidate) => candidate.title === title);

let day: string;
beforeAll(() => {
  day = mkdtempSync(join(tmpdir(), 'age-day-'));
  backfillDay(day);
  return () => rmSync(day, { recursive: true });
});

async function open() {
  const dir = tempDir();
  cpSync(join(day, 'data'), join(dir, 'data'), { recursive: true });
  const prometheus = await startPrometheus({}, { dir });
  const view = (instance, minute = DAY, options = {}) => viewer(prometheus, { instance, time: at(minute), ...options });
  const tile = async (title, instance, minute = DAY) =>
    Object.values(await view(instance, minute).stat(panel(title))).join();
  const controls = (instance, minute = DAY) =>
    Promise.all(Object.values(CHECK_TITLES).map((title) => tile(title, instance, minute)));
  return { view, tile, controls };
}

test('every query of every panel finds data in a realistic day', async () => {
  const { view } = await open();
  for (const { title, targets } of PANELS) {
    for (const target of targets) {
      expect((await view('.+').query(target)).length, `${title} ${target.refId}`).toBeGreaterThan(0);
    }
  }
});

test('every stat is grey when there is no data at all', async () => {
  const { tile } = await open();
  for (const { title } of PANELS.filter(({ type }) => type === 'stat')) {
    expect(await tile(title, 'nobody'), title).toBe('no data [grey]');
  }
});

test('each control shows its own state and class', async () => {
  const { tile, controls } = await open();
  expect(await controls('busy')).toEqual(CHECKS.map((check) => `${HEALTHY[check]} [green]`));
  expect(await tile('HTTP canary', 'busy', 30)).toBe('skipped [grey]');
  expect(await tile('HTTP canary', 'busy', 3 * HOUR)).toBe('failed (configuration) [yellow]');
  expect(await tile('HTTP canary', 'busy', 4 * HOUR)).toBe('failed (availability) [orange]');
  expect(await tile('App', 'busy', 5 * HOUR)).toBe('unavailable [orange]');
  expect(await tile('Vault', 'busy', 21 * HOUR)).toBe('locked [blue]');
  expect(await tile('Audit chain', 'tampered', 10 * HOUR)).toBe('broken [red]');
});

test('a sleeping laptop is grey within three minutes, although its last push lingers', async () => {
  const { controls, tile, view } = await open();
  expect(new Set(await controls('busy', 8 * HOUR + 2))).toEqual(new Set(['no data [grey]']));
  expect(await tile('Incidents', 'busy', 8 * HOUR + 2)).toBe('no data [grey]');
  expect(await view('busy|tampered').stat(panel('App'))).toEqual({ busy: 'ready [green]', tampered: 'no data [grey]' });
});

test('a pass is grey once the loop is stuck, the run is old, or something has changed', async () => {
  const { controls, tile } = await open();
  const stuck = await controls('busy', 6 * HOUR + 30);
  expect(stuck).toEqual(CHECKS.map((check) => (lasts(check) ? `${HEALTHY[check]} [green]` : 'stale [grey]')));
  expect(await tile('SSH canary', 'lazy')).toBe('stale [grey]');
  expect(await tile('SSH canary', 'busy', 7 * HOUR)).toBe('stale [grey]');
  expect(await tile('Run due', 'busy', 7 * HOUR)).toBe('config changed [blue]');
  expect(await tile('Run due', 'busy')).toBe('not due [grey]');
});

test('an incident stays red while its laptop sleeps', async () => {
  const { view, tile } = await open();
  expect(await view('tampered').stat(panel('Incidents'))).toEqual({ 'tampered audit_broken': 'open [red]' });
  expect(await tile('Incidents', 'busy')).toBe('none open [green]');
});

test('times read as ages', async () => {
  const { tile } = await open();
  expect(await tile('Last run', 'busy')).toBe('2 hours ago [grey]');
  expect(await tile('HTTP canary last passed', 'lazy')).toBe('8 days ago [grey]');
  expect(await tile('Last verified', 'tampered')).toBe('14 hours ago [grey]');
  expect(await tile('Last seen', 'gone')).toBe('7 days ago [grey]');
});

test('the timeline leaves sleep as a gap, and a waking day unbroken', async () => {
  const { view } = await open();
  const rows = await view('busy').timeline(panel('States'));
  const app = rows['App · busy'];
  expect(Object.keys(rows)).toHaveLength(CHECKS.length + 2);
  expect(rows['http staging · busy'].get(at(3 * HOUR + 10))).toBe('failed (configuration) [yellow]');
  expect([...app.keys()].filter((time) => time < at(8 * HOUR))).toHaveLength((8 * HOUR) / 2);
  expect([...app.keys()].filter((time) => time > at(8 * HOUR + 1) && time < at(12 * HOUR))).toEqual([]);
  expect(app.get(at(5 * HOUR + 10))).toBe('unavailable [orange]');
  expect(app.get(at(6 * HOUR + 30))).toBe('stale [grey]');
  expect(rows['Vault · busy'].get(at(21 * HOUR))).toBe('locked [blue]');
});

test('a one-minute denial survives zooming out', async () => {
  const { view } = await open();
  const rows = await view('busy', DAY, { step: 2700 }).timeline(panel('States'));
  expect([...rows['Vault · busy'].values()]).toContain('denied-unexpectedly [yellow]');
  expect(rows['App · busy'].get(at(90))).toBe('ready [green]');
});

test('canary stages, latency and the journal head are drawn', async () => {
  const { view } = await open();
  const stages = await view('busy').timeline(panel('Failure stage'));
  expect(new Set(stages['HTTP canary · busy'].values())).toEqual(
    new Set(['no failure [grey]', 'upstream_response [purple]', 'dns [purple]']),
  );
  expect(new Set(stages['SSH canary · busy'].values())).toEqual(new Set(['no failure [grey]']));
  const latency = await view('busy').timeline(panel('Canary latency'));
  expect(latency['ssh bastion · busy'].get(at(DAY))).toMatch(/^250 ms/);
  const { busy: head } = await view('busy').timeline(panel('Journal head'));
  expect([head.get(at(0)), head.get(at(DAY))]).toEqual([
    expect.stringMatching(/^1000 /),
    expect.stringMatching(/^1020 /),
  ]);
});

test('the fleet lists the worst laptop first, even while it sleeps', async () => {
  const { view, tile } = await open();
  const rows = await view('.+').table(panel('Laptops'));
  expect(rows.map(({ instance }) => instance).slice(0, 4)).toEqual(['tampered', 'crashed', 'drifted', 'gone']);
  expect(rows).toHaveLength(6);
  expect(rows[0]).toEqual({
    instance: 'tampered',
    job: 'macs',
    'Worst alert': 'security [red]',
    Incidents: '1 [red]',
    ...Object.fromEntries(Object.values(CHECK_TITLES).map((title) => [title, 'no data [grey]'])),
    'Last seen': '14 hours ago [grey]',
  });
  expect(rows[1]).toMatchObject({
    App: 'unavailable [orange]',
    'Audit chain': 'verified [green]',
    Incidents: '– [grey]',
  });

  const counts = ['Known', 'Reporting', 'With incidents', 'Unseen for 5 days'].map((title) => tile(title, '.+'));
  expect(await Promise.all(counts)).toEqual(['6 [grey]', '4 [grey]', '1 [red]', '1 [orange]']);
});

test('the fleet keeps one row a laptop when nothing is wrong and some columns are empty', async () => {
  const { view } = await open();
  expect(await view('busy|lazy').table(panel('Laptops'))).toMatchObject([
    { instance: expect.any(String), App: 'ready [green]' },
    { instance: expect.any(String), App: 'ready [green]' },
  ]);
});

test('firing alerts are listed worst first, without informational ones', async () => {
  const { view } = await open();
  expect(await view('.+').table(panel('Firing alerts'))).toMatchObject([
    { alertname: 'AgentGatewayIncident', instance: 'tampered', kind: 'audit_broken', class: 'security [red]' },
    { alertname: 'AgentGatewayAppDown', instance: 'crashed', class: 'availability [orange]' },
  ]);
});

test('each canary has a row of its own, with its newest cause', async () => {
  const { view } = await open();
  const rows = await view('drifted').table(panel('Canaries'));
  expect(rows.map(({ canary, State, cause }) => [canary, State, cause || '']).sort()).toEqual([
    ['bastion', 'review-required [yellow]', 'target_changed'],
    ['production', 'failed (configuration) [yellow]', 'redirect'],
    ['staging', 'ok [green]', ''],
  ]);
});

test('coverage is a share of awake time, without sleep and dark wakes, and a stale pass is unproved', async () => {
  const { view } = await open();
  const shares = async (title, instance, check) => {
    const rows = await view(instance, DAY, { step: 60 }).table(panel(title));
    expect(rows).toHaveLength(CHECKS.length);
    const row = rows.find((candidate) => candidate.check === check);
    return ['Proved', 'Failing', 'Unproved', 'Observed'].map((heading) => Number.parseFloat(row[heading]));
  };
  const near = (...values) => values.map((value) => expect.closeTo(value, 0));
  // Of 12 awake hours the app was dead for 20 minutes, and its pass was stale for 58 while the loop was stuck.
  expect(await shares('Coverage', 'busy', 'app')).toEqual(near(89.2, 2.8, 8.1, 12));
  // The canary had not run for an hour, failed for two, and was outdated by a changed config for one.
  expect(await shares('Coverage', 'busy', 'http')).toEqual(near(66.7, 16.7, 16.7, 12));
  expect(await shares('Fleet coverage', 'crashed|lazy', 'app')).toEqual(near(50, 50, 0, 2));
});

test('the fleet lists an expected laptop that has never reported, before its alert fires', async () => {
  const { view } = await open();
  expect(await view('.+').table(panel('Expected, not seen'))).toEqual([{ instance: 'boxed' }]);
});
