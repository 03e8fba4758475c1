import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALERTMANAGER_CONFIG, startAlertmanager } from '../support/alertmanager.ts';
import { ROOT, run } from '../support/system.ts';
import { ALERTS } from './rules.ts';

function labelsOf(name: string, instance: string) {
  const { alert, labels } = ALERTS.find((rule) => rule.alert === `AgentGateway${name}`);
  return { alertname: alert, severity_class: labels.severity_class, job: 'macs', instance };
}

async function fire(alerts) {
  const alertmanager = await startAlertmanager();
  const reply = await fetch(`${alertmanager.url}/api/v2/alerts`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(alerts.map((labels) => ({ labels }))),
  });
  expect(reply.status).toBe(200);
  return alertmanager;
}

const NAMES = ALERTS.map(({ alert }) => alert.replace('AgentGateway', ''));

test('the shipped config is valid as it stands, and sends an unclassified alert to a person', async () => {
  const args = ['config', 'routes', 'test', `--config.file=${ALERTMANAGER_CONFIG}`, 'alertname=Other'];
  expect(await run('amtool', args)).toMatchObject({ code: 0, stdout: 'availability\n' });
});

test('each alert reaches the webhook of its class, and an informational one reaches none', async () => {
  const alerts = NAMES.map((name) => labelsOf(name, name));
  const alertmanager = await fire(alerts);
  const expected = alerts
    .filter(({ severity_class }) => severity_class !== 'informational')
    .map(({ severity_class, alertname }) => `${severity_class} ${alertname}`);
  await expect.poll(alertmanager.delivered).toEqual(expected.sort());
  const informational = (await alertmanager.held()).filter(({ labels }) => labels.severity_class === 'informational');
  expect(informational.map(({ labels, receivers }) => `${receivers[0].name} ${labels.alertname}`).sort()).toEqual([
    'informational AgentGatewayCredentialedRunDue',
    'watchdog AgentGatewayWatchdog',
  ]);
});

test("a canary's outage on fifty laptops is one notification", async () => {
  const alertmanager = await fire(
    Array.from({ length: 100 }, (_, index) => ({
      ...labelsOf('CanaryUnavailable', `mac-${index % 50}`),
      check: index < 50 ? 'http' : 'ssh',
    })),
  );
  await expect.poll(() => alertmanager.notifications.map(({ alerts }) => alerts.length)).toEqual([100]);
});

test("a second laptop's 401 does not wait for the update about the first", async () => {
  const alertmanager = await fire(
    ['mac-1', 'mac-2'].map((instance) => ({ ...labelsOf('CanaryMisconfigured', instance), canary: 'staging' })),
  );
  await expect
    .poll(() => alertmanager.notifications.map(({ groupLabels }) => groupLabels.instance).sort())
    .toEqual(['mac-1', 'mac-2']);
});

test('the silence for a retired laptop hides no security alert, and no other laptop', async () => {
  const alertmanager = await fire(
    ['laptop-0001', 'laptop-0002'].flatMap((mac) => NAMES.map((name) => labelsOf(name, mac))),
  );
  const [command] = readFileSync(join(ROOT, 'docs/team.md'), 'utf8').match(/amtool .*silence add.*/);
  const { code, stderr } = await run('sh', ['-c', command.replace('http://127.0.0.1:9093', alertmanager.url)]);
  expect(code, stderr).toBe(0);
  const alerts = await alertmanager.held();
  expect(alerts).toHaveLength(2 * NAMES.length);
  for (const { labels, status } of alerts) {
    const hidden = labels.instance === 'laptop-0001' && labels.severity_class !== 'security';
    expect(status.silencedBy.length > 0, labels.alertname).toBe(hidden);
  }
});

test('a second canary that fails does not wait for the update about the first', async () => {
  const alertmanager = await fire(
    ['staging', 'production'].map((canary) => ({ ...labelsOf('CanaryUnavailable', 'mac-1'), canary })),
  );
  await expect
    .poll(() => alertmanager.notifications.map(({ groupLabels }) => groupLabels.canary).sort())
    .toEqual(['production', 'staging']);
});

test("a long-gone laptop's security alerts get through, and so do the others of another laptop", async () => {
  const alertmanager = await fire([...NAMES.map((name) => labelsOf(name, 'mac-1')), labelsOf('AppDown', 'mac-2')]);
  await expect
    .poll(alertmanager.delivered)
    .toEqual([
      'availability AgentGatewayAppDown',
      'availability AgentGatewayLaptopUnseen',
      'security AgentGatewayAuditRolledBack',
      'security AgentGatewayControlBreached',
      'security AgentGatewayIncident',
      'security AgentGatewayRecordReplaced',
    ]);
  const sent = alertmanager.notifications.filter(({ groupLabels }) => groupLabels.instance === 'mac-1');
  expect(JSON.stringify(sent)).not.toContain('AgentGatewayAppDown');
});
