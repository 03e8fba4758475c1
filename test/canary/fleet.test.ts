import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { generateSecret } from '../../src/canary/secrets.ts';
import { RULE_FILES } from '../alerts/rules.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { startSshd } from '../support/sshd.ts';
import { ROOT, tempDir } from '../support/system.ts';
import { startWorld } from '../support/world.ts';
import { secretFile, startHttpCanary } from './support.ts';

const hostOf = ({ port, user, identityFile, knownHostsFile }) => ({
  address: '127.0.0.1',
  port,
  user,
  identityFile,
  knownHostsFile,
});
const aliased = (...aliases) => aliases.map((target_alias) => ({ target_alias }));

test('four real canaries pass through a rotation, and the one that breaks fails alone', {
  timeout: 240_000,
}, async () => {
  const [secrets, password] = [tempDir(), generateSecret()];
  const [oldSecret, newSecret] = [generateSecret(), generateSecret()];
  writeFileSync(join(secrets, 'laptop'), oldSecret);
  const [staging, production, east, west] = await Promise.all([
    startHttpCanary(['--header=X-Api-Key', `--secret-dir=${secrets}`]),
    startHttpCanary(['--basic', `--secret-file=${secretFile(password)}`]),
    startSshd(),
    startSshd(),
  ]);
  // Keys bind by host name, so the two canaries need two names.
  const world = await startWorld({
    targets: { staging: { url: staging.url }, production: { url: production.url.replace('127.0.0.1', 'localhost') } },
    checks: { http_canary: aliased('staging', 'production'), ssh_canary: aliased('east', 'west') },
  });
  const useSecret = (value) =>
    world.gateway.set({
      keys: { '127.0.0.1': { header: 'X-Api-Key', value }, localhost: { basic: `canary:${password}` } },
    });
  useSecret(oldSecret);
  world.gateway.set({ sshHosts: { east: hostOf(east), west: hostOf(west) } });
  await world.gateway.vault('unlock');
  const exporter = await world.serve();
  const run = async () => {
    const { code, report } = await world.credentialed();
    const results = report.checks.filter(({ target_alias }) => target_alias);
    return { code, ...Object.fromEntries(results.map(({ target_alias, outcome }) => [target_alias, outcome])) };
  };
  const passing = { code: 0, staging: 'ok', production: 'ok', east: 'ok', west: 'ok' };
  const reloadedAfter = async (change) => {
    const loads = () => staging.entries().filter(({ msg }) => msg === 'secrets loaded').length;
    const before = loads();
    change();
    await expect.poll(loads).toBeGreaterThan(before);
  };

  expect([await run(), (await world.gateway.vault()).cardsRaised]).toEqual([passing, 1]);
  await reloadedAfter(() => writeFileSync(join(secrets, 'laptop-new'), newSecret));
  expect(await run()).toEqual(passing);
  useSecret(newSecret);
  await reloadedAfter(() => rmSync(join(secrets, 'laptop')));
  expect(await run()).toEqual(passing);
  expect(staging.requests().flatMap(({ client }) => client ?? [])).toEqual(['laptop', 'laptop', 'laptop-new']);

  writeFileSync(west.authorizedKeysFile, '');
  expect(await run()).toEqual({ ...passing, code: 1, west: 'failed' });
  const failed = async () =>
    Object.entries(await exporter.metrics()).flatMap(([key, value]) =>
      value && /^canary_state.*"failed"/.test(key) ? key : [],
    );
  await expect.poll(failed).toEqual(['canary_state{canary="west",channel="ssh",state="failed"}']);

  const config = parse(readFileSync(join(ROOT, 'deploy/compose/prometheus.yml'), 'utf8'));
  config.scrape_configs[0].static_configs[0].targets = [exporter.address];
  const prometheus = await startPrometheus({
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    scrape_configs: config.scrape_configs.slice(0, 1),
    rule_files: RULE_FILES,
  });
  const firing = async () =>
    (await prometheus.query('ALERTS{severity_class=~"security|availability|configuration"}')).map(
      ({ metric }) => metric,
    );
  await expect.poll(firing).toMatchObject([{ alertname: 'AgentGatewayCanaryMisconfigured', canary: 'west' }]);
});
