import { chmodSync, existsSync, linkSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildReport, toResult } from '../../src/checks/results.ts';
import { loadConfig } from '../../src/config/load.ts';
import { Upkeep } from '../../src/record/retention.ts';
import { runRow, segmentRow } from '../../src/record/rows.ts';
import { RecordStore } from '../../src/record/store.ts';
import { openStore } from '../record/support.ts';
import { faultsOf, SCREENS, useBrowser } from '../support/browser.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';
import { liveDays } from '../support/year.ts';

const HOUR = 3_600_000;
const open = useBrowser();

async function evidence(world, since = '90d', options = {}) {
  const file = join(world.dir, 'evidence.html');
  const { code, stderr } = await world.cli(['evidence', '--since', since, '--output', file]);
  expect(code).toBe(0);
  return Object.assign(await open(`file://${file}`, options), { file, stderr });
}

/** Stores rows in the world's record, which then began at `createdMs`. */
function store(world, createdMs, rows) {
  const record = new RecordStore(world.stateDir, { nowMs: () => createdMs, busyMs: 1000 });
  record.commit(() => rows);
  record.close();
}

test('a reviewer gets the receipts, reviews and heads of real runs, and no address, path or secret', async () => {
  const world = await startCanaryWorld();
  const { report, of } = await world.credentialed();
  const heads = () => openStore(world.stateDir).read().baseline.witness;
  const first = heads();
  world.configure({ targets: { 'canary-api': { url: `${world.url}?moved` } } });
  await world.cli(['accept', 'canary-api', '--new-baseline']);
  await world.gateway.vault('quarantine');
  const [{ id }] = (await world.check()) && (await world.status()).incidents;
  const reason = '</q><img src=x onerror=alert(1)> & "so on"';
  await world.cli(['accept', id, '--reason', reason]);
  await world.check();
  const before = world.stateText();

  const page = await evidence(world);
  const { request_id, audit_event: rows } = of.http_canary;
  const run = await page.locator(`#${report.run_id}`).textContent();
  expect(run).toContain(`${request_id} · `);
  expect(run).toMatch(
    new RegExp(`✓ passed[^]*audit rows ${rows.first_sequence}–${rows.last_sequence}[^]*${of.ssh_canary.receipt}`),
  );
  expect(await page.text(`#incident-${id}`)).toContain(`by ${userInfo().username}. Reason: ${reason}`);
  expect(await page.text('#incidents')).toContain('Open: nobody has accepted it');
  expect(await page.text('main')).toContain('1 security incident is still open');
  expect(await page.text('#changes')).toMatch(
    /as a new baseline, and a change of target for canary-api\. No reason was given/,
  );
  expect(await page.text('#journal')).toMatch(
    new RegExp(
      `${first.signers[0]}[^]*First head[^]*${first.head_hash}[^]*baseline was replaced[^]*${heads().head_hash}`,
    ),
  );
  expect([await page.text('#vault'), page.stderr]).toEqual([
    expect.stringMatching(/^Vault\s+0%\s+0%\s+100%/),
    expect.stringContaining('no control as proved'),
  ]);

  const text = readFileSync(page.file, 'utf8');
  for (const word of ['://', '127.0.0.1', '?moved', world.dir, world.secret, ` ${hostname()} `])
    expect(text).not.toContain(word);
  expect([await page.locator('img, script').count(), page.requested.length, page.complaints]).toEqual([0, 1, []]);
  expect(world.stateText() === before).toBe(true);
});

test('shares, gaps and a late start are those of the timeline, and an unfinished run is no pass', async () => {
  const world = await startWorld();
  const startMs = Date.now() - 20 * HOUR;
  const control = (state, proof, severity) => ({ state, proof, severity });
  const segment = (from, to, vault) =>
    segmentRow({
      from: startMs + from * HOUR,
      to: startMs + to * HOUR,
      checks: vault ? { app: control('ready', 'proved', 'none'), vault } : 'asleep',
    });
  const passed = toResult('http', { cause: 'receipt', evidence: { target_alias: 'api' } }, startMs, 0);
  store(world, startMs, [
    segment(0, 5, control('locked', 'proved', 'informational')),
    segment(5, 6, control('unavailable', 'failing', 'availability')),
    segment(6, 8, control('unknown', 'unproved', 'informational')),
    segment(10, 20.5),
    runRow(buildReport({ run_id: 'cut-short', lane: 'credentialed', time: new Date().toISOString() }, [passed], false)),
  ]);

  const page = await evidence(world);
  expect(await page.text('#vault')).toMatch(/50\.00%\s+5 h\s+10\.00%\s+1 h\s+40\.00%\s+4 h/);
  expect(await page.text('#app')).toMatch(/80\.00%\s+8 h\s+0%\s+20\.00%/);
  expect(await page.text('#mcp')).toContain('Not in use, so never proved');
  expect(await page.text('#http')).toContain('Not configured');
  expect(await page.text('#gaps tbody')).toMatch(/^[^\n]*UTC\s+2 h$/);
  expect(await page.text('#failures tbody')).toMatch(/^Vault\s+✕ unavailable.*1 h$/);
  expect(await page.text('#late')).toMatch(
    /first 89 days \d h of this period are not covered\. The record starts only/,
  );
  expect(await page.locator('#cut-short .badge').first().textContent()).toBe('? unfinished');
  expect(await page.text('#journal')).toMatch(/First head\s+Not known/);
  expect(await (await evidence(world, '15h')).locator('#late').count()).toBe(0);
});

test('a range beyond the retention says so, and the file reads well on a phone, at a desk and on paper', async () => {
  const world = await startCanaryWorld({ history: { keep_days: 6 } });
  liveDays(await loadConfig(world.configFile), 9);
  const record = new RecordStore(world.stateDir, { nowMs: Date.now, busyMs: 1000 });
  new Upkeep(record).run(6, Date.now());
  record.close();
  const page = await evidence(world, '8d', SCREENS.phone);
  expect(await page.text('#late')).toContain('The record keeps only 6 days');
  expect(await faultsOf(page)).toEqual([]);
  await page.setViewportSize(SCREENS.desktop.viewport);
  expect(await faultsOf(page)).toEqual([]);
  await page.emulateMedia({ media: 'print', colorScheme: 'dark' });
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(255, 255, 255)');
});

test('a lost record is shown as lost, both before and after something has mended it', async () => {
  const world = await startWorld();
  await world.check();
  rmSync(world.recordFile);
  const before = await evidence(world);
  expect(await before.text('main')).toMatch(/still open[\s\S]*‼ record damaged[\s\S]*journal is damaged or gone/);
  expect(existsSync(world.recordFile)).toBe(false);
  await world.check();
  expect(await (await evidence(world)).text('main')).toMatch(/was damaged, deleted or replaced[\s\S]*‼ record damaged/);
});

test('the file is private, and never replaces the record, the config or the journal', async () => {
  const world = await startWorld();
  await world.check();
  const at = (name) => join(world.dir, name);
  const write = (output) => world.cli(['evidence', '--output', output]);
  const kept = () =>
    [world.recordFile, world.configFile, world.gateway.journal].map((file) => readFileSync(file, 'latin1'));
  const before = kept();
  symlinkSync(world.recordFile, at('link.html'));
  const refused = [
    [world.recordFile, 'in the state folder'],
    [`${world.recordFile}-journal`, 'in the state folder'],
    [at('link.html'), 'in the state folder'],
    [world.configFile, 'the config file'],
    [world.gateway.journal, 'only an .html file is replaced'],
    [at('evidence.PDF'), 'print that file from a browser'],
    [world.dir, 'not a plain file'],
    [at('absent/evidence.html'), 'choose another --output'],
  ];
  for (const [output, words] of refused)
    expect(await write(output)).toMatchObject({ code: 64, stderr: expect.stringContaining(words) });

  linkSync(world.configFile, at('old.html'));
  chmodSync(at('old.html'), 0o644);
  writeFileSync(at('empty'), '');
  for (const name of ['old.html', 'empty']) {
    expect((await write(at(name))).code).toBe(0);
    expect([statSync(at(name)).mode & 0o777, readFileSync(at(name), 'utf8').slice(0, 9)]).toEqual([0o600, '<!doctype']);
  }
  expect(kept()).toEqual(before);
});
