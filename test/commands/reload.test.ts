import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { dirname, join } from 'node:path';
import { hashSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { makeCertificate } from '../support/tls.ts';
import { startWorld } from '../support/world.ts';

const RELOADED = 'exporter_config_last_reload_successful';

test('serve takes up a changed config by itself, and keeps the old one while the new is bad', async () => {
  const world = await startWorld();
  const exporter = await world.serve();
  for (const [interval_seconds, exported, successful] of [
    [0.3, 0.3, 1],
    ['soon', 0.3, 0],
    [0.4, 0.4, 1],
  ]) {
    world.configure({ unattended: { interval_seconds } });
    await expect
      .poll(exporter.metrics)
      .toMatchObject({ exporter_interval_seconds: exported, exporter_config_last_reload_successful: successful });
  }
});

test.each([
  ['deleted', (file) => rmSync(file)],
  ['emptied', (file) => writeFileSync(file, '')],
])('a default config that is %s does not put serve back on the defaults', async (_, harm) => {
  const world = await startWorld({ state_dir: undefined });
  const file = join(world.env.HOME, '.config/agent-gateway-exporter/config.yml');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, readFileSync(world.configFile));
  // A flag that changes nothing takes the place of --config.file.
  world.flag = '--log.level=info';
  const exporter = await world.serve();
  harm(file);
  await expect.poll(exporter.metrics).toMatchObject({ [RELOADED]: 0, exporter_interval_seconds: 1 });
  expect(exporter.stderr).toContain('config.yml is gone or empty');
  writeFileSync(file, readFileSync(world.configFile));
  await expect.poll(() => exporter.metric(RELOADED)).toBe(1);
});

test('a web config that is emptied does not take the password away', async () => {
  const world = await startWorld();
  const file = join(world.dir, 'web.yml');
  writeFileSync(file, JSON.stringify({ basic_auth_users: { me: hashSync('pass', 4) } }));
  const exporter = await world.serve([`--web.config.file=${file}`]);
  writeFileSync(file, '');
  await expect.poll(() => exporter.stderr).toMatch(/reload/);
  expect((await fetch(`${exporter.url}/metrics`)).status).toBe(401);
});

test('a renewed certificate is served with no signal', async () => {
  const [world, first, renewed] = [await startWorld(), makeCertificate(), makeCertificate()];
  const file = join(world.dir, 'web.yml');
  writeFileSync(file, JSON.stringify({ tls_server_config: { cert_file: first.certFile, key_file: first.keyFile } }));
  const { url } = await world.serve([`--web.config.file=${file}`]);
  writeFileSync(first.certFile, renewed.cert);
  writeFileSync(first.keyFile, renewed.key);
  const status = async () =>
    (await once(get(`${url}/-/healthy`, { ca: renewed.ca, agent: false }), 'response'))[0].resume().statusCode;
  await expect.poll(status).toBe(200);
});

test('a config that waits for a file it names is taken up once that is there, and logs its fault once', async () => {
  const [world, { certFile, keyFile, cert }] = [await startWorld(), makeCertificate()];
  const [file, later] = [join(world.dir, 'web.yml'), join(world.dir, 'later.pem')];
  const name = (cert_file) =>
    writeFileSync(file, JSON.stringify({ tls_server_config: { cert_file, key_file: keyFile } }));
  name(certFile);
  const exporter = await world.serve([`--web.config.file=${file}`]);
  name(later);
  await expect.poll(() => exporter.stderr).toContain('the reload failed');
  writeFileSync(later, cert);
  await expect.poll(() => exporter.stderr).toContain('reloaded the config');
  expect(exporter.stderr.match(/the reload failed/g)).toHaveLength(1);
});
