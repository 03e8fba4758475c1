import { expect, test } from 'vitest';
import { CHECKS } from '../../../src/checks/registry.ts';
import { Sqlite } from '../../../src/record/sqlite.ts';
import { faultsOf, SCREENS, useBrowser } from '../../support/browser.ts';
import { startCanaryWorld } from '../../support/world.ts';
import { twentyCanaries } from '../../support/year.ts';
import { startSite } from './site.ts';

const open = useBrowser();

test('the page shows states, ages, incidents, next steps and evidence as text, and asks for nothing else', async () => {
  const alias = '<img src=x onerror=alert(1)>';
  const world = await startCanaryWorld({ checks: { ssh_canary: { target_alias: alias } } });
  const exporter = await world.serve();
  const { of } = await world.credentialed();
  world.gateway.tamper();
  await expect.poll(exporter.states).toMatchObject({ audit: 'broken' });

  const page = await open(exporter.url, SCREENS.phone);
  for (const check of CHECKS) expect(await page.locator(`tr#${check}`).count()).toBe(1);
  expect(await page.text('#http')).toMatch(/✓ ok\s+\d+ (s|min) ago/);
  expect(await page.text('#http')).toContain(of.http_canary.request_id);
  expect(await page.text('#ssh')).toMatch(
    /▲ failed\s+configuration[\s\S]*Failing since \d{4}-[\s\S]*Next: Give target_alias/,
  );
  expect(await page.text('#ssh')).toContain(alias);
  const [{ id }] = (await world.status()).incidents;
  expect(await page.text('#incidents')).toMatch(
    new RegExp(
      `‼ audit_broken.*first bad row 1[^]*Next: .*move it aside.*Only then run agent-gateway-exporter accept ${id}`,
    ),
  );
  expect(await page.locator('img, form, input').count()).toBe(0);
  expect(await faultsOf(page)).toEqual([]);

  await world.gateway.vault('lock');
  await expect.poll(() => page.text('#vault')).toContain('✓ locked');
  expect([new Set(page.requested), page.complaints]).toEqual([new Set([`${exporter.url}/`]), []]);
});

test.each(Object.keys(SCREENS))('the first sentence says what needs doing, on a %s', async (screen) => {
  const rig = await startSite();
  const page = await open(rig.url, SCREENS[screen]);
  const summary = async () => (await page.reload()) && page.text('#summary');
  expect(await summary()).toMatch(/^\? Wait .* prove nothing yet/);
  await rig.check('credentialed');
  await rig.run(30);
  expect(await summary()).toMatch(/^\? Nothing is failing and a locked vault is normal, but the canaries/);
  expect(await page.text('#due')).toContain('Unlock the vault, run');

  rig.engine.step('unlock');
  await rig.run(30);
  await page.reload();
  expect(await page.text('main')).not.toMatch(/Unlock the vault|\blane\b|fence|attested/);
  await rig.check('credentialed');
  expect(await summary()).toMatch(/^✓ Nothing needs doing: the vault is unlocked/);
  rig.engine.step('lock');
  await rig.run(30);
  expect(await summary()).toMatch(/^✓ Nothing needs doing: the vault is locked, which is normal/);
  expect(await faultsOf(page)).toEqual([]);

  rig.killApp();
  await rig.run(120);
  expect(await summary()).toMatch(/^✕ App needs attention: the app is not running \(2 other checks fail too\)/);
  expect(await page.text('#app')).toMatch(/Failing since .* UTC, 1 min ago/);
});

test('a fault of the exporter itself is never "nothing needs doing"', async () => {
  const rig = await startSite({ canaries: false });
  await rig.run(30);
  const page = await open(rig.url);
  expect(await page.text('#http')).toContain('? not configured');
  const faults = [
    [
      {
        config: { notify: { webhook_url_file: 'file' } },
        routes: { webhook: { failing: true, reason: 'status 500' } },
      },
      /webhook notifier is failing \(status 500\)/,
    ],
    [
      {
        config: { otlp: { endpoint: 'http://127.0.0.1:9', signals: ['metrics', 'logs'] } },
        routes: { logs: { failing: true } },
      },
      /collector is not taking logs/,
    ],
    [{ stateWritable: false }, /cannot be written/],
    [{ reloadSuccessful: false }, /last reload failed/],
    [{ idleSeconds: 9999 }, /checks have stopped/],
  ];
  for (const [override, words] of faults) {
    rig.override = override;
    await page.reload();
    expect([await page.text('#summary'), await page.text('#faults li')]).toEqual([
      expect.stringMatching(words),
      expect.stringMatching(/Next: \w/),
    ]);
    expect((await (await fetch(`${rig.url}/api/status`)).json()).exporter.faults).toEqual([
      { reason: expect.stringMatching(words), next_step: expect.any(String) },
    ]);
  }
  expect(await faultsOf(page)).toEqual([]);
});

test('an incident still shows while another program holds the record', async () => {
  const rig = await startSite();
  rig.engine.step('quarantine');
  await rig.run(30);
  const other = new Sqlite(`${rig.resident.config.state_dir}/record.db`, 0);
  other.exec('BEGIN EXCLUSIVE');
  const text = await (await fetch(rig.url)).text();
  other.close();
  expect(text).toMatch(/id="incidents"[\s\S]*vault_quarantined[\s\S]*history cannot be read/);
});

test("each of 20 canaries has a row, and its check's row has the worst of them", async () => {
  const world = await startCanaryWorld();
  const { targets, checks } = twentyCanaries();
  for (const target of Object.values(targets)) target.url = world.url;
  world.configure({ targets, checks: { ...checks, upstreams: undefined } });
  const known = checks.ssh_canary.slice(0, -1).map(({ target_alias }) => [target_alias, {}]);
  world.gateway.set({ sshHosts: Object.fromEntries(known) });
  await world.credentialed();
  const page = await open((await world.serve()).url, SCREENS.phone);
  expect(await page.locator('.canary .badge').allInnerTexts()).toEqual([...Array(19).fill('✓ ok'), '▲ failed']);
  expect(await page.text('#ssh')).toMatch(/▲ failed[\s\S]*9 of 10 passed/);
  expect(await page.text('#summary')).toContain('SSH canary lab-ssh needs attention');
  expect(await faultsOf(page)).toEqual([]);
});
