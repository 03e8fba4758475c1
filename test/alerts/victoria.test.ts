import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { startAlertmanager } from '../support/alertmanager.ts';
import { freePort, start, tempDir } from '../support/system.ts';
import { startCanaryWorld } from '../support/world.ts';
import { APP_DOWN, Laptop, type Story, seriesOf, TAMPERED } from './laptop.ts';
import { RULE_FILES } from './rules.ts';

async function listening(program, flags) {
  const address = `127.0.0.1:${await freePort()}`;
  const running = start(program, [`-httpListenAddr=${address}`, ...flags]);
  await vi.waitFor(
    async () => {
      if (!(await fetch(`http://${address}/health`)).ok) throw new Error(`${program} is not ready: ${running.stderr}`);
    },
    { timeout: 60_000, interval: 100 },
  );
  return `http://${address}`;
}

/** VictoriaMetrics and vmalert with the shipped rules. Only their intervals and delays are shortened. */
async function startVictoria(targets = []) {
  const dir = tempDir();
  const scrape_configs = [{ job_name: 'macs', scrape_interval: '1s', static_configs: [{ targets }] }];
  writeFileSync(join(dir, 'scrape.yml'), stringify({ scrape_configs: targets.length > 0 ? scrape_configs : [] }));
  const url = await listening('victoria-metrics', [
    `-storageDataPath=${join(dir, 'data')}`,
    `-promscrape.config=${join(dir, 'scrape.yml')}`,
    '-search.latencyOffset=1s',
  ]);
  const alertmanager = await startAlertmanager();
  const vmalert = await listening('vmalert', [
    ...RULE_FILES.map((file) => `-rule=${file}`),
    `-datasource.url=${url}`,
    `-remoteWrite.url=${url}`,
    '-remoteWrite.flushInterval=500ms',
    `-notifier.url=${alertmanager.url}`,
    '-evaluationInterval=2s',
  ]);
  const api = async (path) => (await (await fetch(`${vmalert}/api/v1/${path}`)).json()).data;
  const alerts = async () => (await api('alerts')).alerts.filter(({ state }) => state === 'firing');
  const firing = async () =>
    (await alerts())
      .filter(({ labels }) => labels.severity_class !== 'informational')
      .map(({ name, labels }) => `${labels.instance} ${name.replace('AgentGateway', '')}`)
      .sort();
  const errors = async () =>
    (await api('rules')).groups.flatMap(({ rules }) => rules.flatMap((rule) => rule.lastError || []));
  return { url, alertmanager, alerts, firing, errors };
}

const SLOWLY = { timeout: 90_000, interval: 250 };

test('a 401 and a tampering each reach their webhook, and nothing else does', async () => {
  const world = await startCanaryWorld();
  const exporter = await world.serve();
  const { alertmanager, firing, errors } = await startVictoria([exporter.address]);

  world.gateway.set({ keys: { '127.0.0.1': 'not-the-canary-secret' } });
  await world.credentialed();
  await expect.poll(alertmanager.delivered, SLOWLY).toEqual(['configuration AgentGatewayCanaryMisconfigured']);
  expect(alertmanager.notifications[0].commonAnnotations.summary).toContain('401');

  await world.gateway.resetVault();
  await world.gateway.vault('unlock');
  await expect.poll(alertmanager.delivered, SLOWLY).toContain('security AgentGatewayIncident');
  expect((await world.cli(['accept', '--yes'])).code).toBe(0);
  await expect.poll(firing, SLOWLY).toEqual([`${exporter.address} CanaryMisconfigured`]);

  expect(alertmanager.delivered()).toHaveLength(2);
  expect(await errors()).toEqual([]);
});

const MINUTES = 20;
const STORIES: Record<string, Story> = {
  healthy: [],
  blip: [[17, { alerts: [APP_DOWN] }]],
  recovered: [
    [0, { alerts: [APP_DOWN] }],
    [MINUTES, { alerts: [] }],
  ],
  'new-baseline': [[10, { head: 2, baselineAcceptedAt: 1000 }]],
  dead: [[0, { alerts: [{ ...APP_DOWN, cause: 'launch_limit' }] }]],
  refused: [[5, { alerts: [{ alert: 'CanaryMisconfigured', check: 'http', canary: 'staging', cause: 'tls' }] }]],
  tampered: [[10, { alerts: [TAMPERED] }]],
  'rolled-back': [
    [0, { baselineAcceptedAt: 1_700_000_000.123, head: 9 }],
    [10, { head: 8 }],
    [12, { head: 1100 }],
  ],
  wiped: [[10, { recordCreatedAt: 2000 }]],
};

test('each alert is held, with its cause, once its laptop has gone silent', async () => {
  const { url, alerts, firing, errors } = await startVictoria();
  // The rules take a report as current for five minutes. These are 75 seconds short of that, since a new series
  // takes up to 10 seconds to be found, and an alert and its memory are several series deep.
  const lastReport = Math.floor(Date.now() / 1000) - 225;
  const lines = Object.entries(STORIES).flatMap(([instance, story]) => {
    const laptop = new Laptop(story, lastReport - MINUTES * 60);
    return Array.from({ length: MINUTES + 1 }, (_, minute) => {
      const time = lastReport - (MINUTES - minute) * 60;
      laptop.advanceTo(time);
      return laptop
        .samples()
        .map((sample) => `${seriesOf(sample, { job: 'macs', instance })} ${sample.value} ${time}000\n`);
    }).flat();
  });
  await fetch(`${url}/api/v1/import/prometheus`, { method: 'POST', body: lines.join('') });

  const expected = [
    'dead AppDown',
    'refused CanaryMisconfigured',
    'rolled-back AuditRolledBack',
    'tampered Incident',
    'wiped RecordReplaced',
  ];
  await expect.poll(async () => [...(await firing()), ...(await errors())], SLOWLY).toEqual(expected);
  const evaluatedUntil = async () => {
    const reply = await fetch(
      `${url}/api/v1/query?query=min(timestamp(ALERTS{severity_class!="informational"}))&nocache=1`,
    );
    return Number((await reply.json()).data.result[0]?.value[1]);
  };
  await expect.poll(evaluatedUntil, SLOWLY).toBeGreaterThan(lastReport + 305);
  expect(await firing()).toEqual(expected);
  expect((await alerts()).find(({ name }) => name === 'AgentGatewayAppDown').annotations.summary).toContain(
    'three times',
  );
  expect(await errors()).toEqual([]);
});
