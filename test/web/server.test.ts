import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { hashSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { startPrometheus } from '../support/prometheus.ts';
import { cli, freePort } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { startWorld } from '../support/world.ts';

const RELOADED = 'exporter_config_last_reload_successful';
const oneLine = (pattern) => ({ code: 64, stderr: expect.stringMatching(new RegExp(`^error: .*${pattern}.*\\n$`)) });

async function statusOf(url, options) {
  const [response] = await once(
    (url.startsWith('https') ? https : http).get(url, { agent: false, ...options }),
    'response',
  );
  return response.resume().statusCode;
}

function webConfig(world, content) {
  writeFileSync(join(world.dir, 'web.yml'), stringify(content));
  return `--web.config.file=${join(world.dir, 'web.yml')}`;
}

test('--version, --config.check and bad usage', async () => {
  const world = await startWorld();
  expect(await cli(['--version'])).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  expect(await cli([world.flag, '--config.check'])).toMatchObject({
    code: 0,
    stdout: `${world.configFile} is valid\n`,
  });
  for (const args of [['chekc'], ['check', '--jsno'], ['--log.level=loud'], ['--web.listen-address=19587']])
    expect((await cli([...args, world.flag])).code).toBe(64);
  expect((await world.gateway.vault()).rows).toBe(0);
});

test('a taken port or an unusable state folder is one line', async () => {
  const world = await startWorld();
  const { address } = await world.serve();
  expect(await world.cli(['serve', `--web.listen-address=${address}`])).toMatchObject(
    oneLine(`${address}: the address is already in use`),
  );
  for (const state_dir of [world.configFile, join(world.configFile, 'below'), '/dev/null/state', '/proc/no/state']) {
    world.configure({ state_dir });
    expect(await world.cli(['check'])).toMatchObject(oneLine('cannot use the state folder'));
  }
});

test('an address beyond loopback needs authentication or an explicit flag', async () => {
  const world = await startWorld();
  const checkConfig = (address, ...flags) =>
    world.cli(['serve', '--config.check', `--web.listen-address=${address}`, ...flags]);
  for (const address of [':19587', '0.0.0.0:19587', '[::]:19587'])
    expect(await checkConfig(address)).toMatchObject(oneLine('--web.allow-unauthenticated'));
  expect((await checkConfig(':19587', webConfig(world, {}))).code).toBe(64);
  expect((await checkConfig(':19587', '--web.allow-unauthenticated')).code).toBe(0);
  expect((await checkConfig(':19587', webConfig(world, { basic_auth_users: { me: hashSync('x', 4) } }))).code).toBe(0);
});

test('on loopback, a foreign Host header is refused', async () => {
  const { url } = await (await startWorld()).serve();
  const statuses = (hosts) => Promise.all(hosts.map((host) => statusOf(`${url}/metrics`, { headers: { host } })));
  expect(
    await statuses(['localhost', 'LOCALHOST:1', '127.0.0.1:19587', '[::1]:19587', 'host.docker.internal:19587']),
  ).toEqual(Array(5).fill(200));
  expect(await statuses(['example.com', 'localhost.example.com', '127.0.0.1.example.com:80'])).toEqual(
    Array(3).fill(403),
  );
});

test('--web.allowed-host adds names, and no others', async () => {
  const world = await startWorld();
  const { url } = await world.serve(['--web.allowed-host=Proxy.example.com', '--web.allowed-host=mac.test:8080']);
  const hosts = ['proxy.example.com.:443', 'mac.test', 'host.containers.internal', 'a.proxy.example.com'];
  expect(await Promise.all(hosts.map((host) => statusOf(url, { headers: { host } })))).toEqual([200, 200, 200, 403]);
  for (const name of ['*', 'https://a.test', 'a.test,b.test'])
    expect(await world.cli(['serve', '--config.check', `--web.allowed-host=${name}`])).toMatchObject(
      oneLine('one whole name'),
    );
});

test('every --web.listen-address is served and guarded, and one that is taken ends the start', async () => {
  const world = await startWorld();
  const second = `localhost:${await freePort()}`;
  const { url } = await world.serve([`--web.listen-address=${second}`]);
  for (const each of [url, `http://${second}`])
    expect([await statusOf(each), await statusOf(each, { headers: { host: 'example.com' } })]).toEqual([200, 403]);
  const withFirst = (...flags) => world.cli(['serve', '--web.listen-address=127.0.0.1:0', ...flags]);
  expect(await withFirst(`--web.listen-address=${second}`)).toMatchObject(oneLine(`${second}: the address is already`));
  expect(await withFirst('--web.listen-address=:1', '--config.check')).toMatchObject(oneLine('not a loopback'));
});

test('the headers of the web config replace our own', async () => {
  const world = await startWorld();
  const headers = { 'Content-Security-Policy': "default-src 'self'" };
  const { url } = await world.serve([webConfig(world, { http_server_config: { headers } })]);
  expect((await fetch(url)).headers.get('content-security-policy')).toBe("default-src 'self'");
});

test('a file wins over inline text, and a reload refuses a key that does not fit', async () => {
  const [world, made, other] = [await startWorld(), makeCertificate(), makeCertificate()];
  const tls_server_config = { cert: other.cert, key: other.key, cert_file: made.certFile, key_file: made.keyFile };
  const flag = webConfig(world, { tls_server_config });
  const exporter = await world.serve([flag]);
  expect(await statusOf(exporter.url, { ca: made.ca })).toBe(200);

  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(made.keyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  expect(await world.cli(['serve', '--config.check', flag])).toMatchObject(oneLine('key does not belong'));
  exporter.child.kill('SIGHUP');
  await expect.poll(() => exporter.stderr).toContain('key does not belong');
  expect(await statusOf(exporter.url, { ca: made.ca })).toBe(200);

  webConfig(world, { tls_server_config: { cert: other.cert, key: other.key } });
  exporter.child.kill('SIGHUP');
  await expect.poll(() => statusOf(exporter.url, { ca: other.ca })).toBe(200);
});

test('Prometheus scrapes through TLS and basic authentication, and a reload changes the password', async () => {
  const [world, { ca, caFile, certFile, keyFile }] = [await startWorld(), makeCertificate()];
  const withPassword = (password) =>
    webConfig(world, {
      tls_server_config: { cert_file: certFile, key_file: keyFile },
      basic_auth_users: { me: hashSync(password, 4).replace('$2b', '$2y') },
    });
  const exporter = await world.serve([withPassword('first:pass')]);
  const status = (auth, path = '/metrics') => statusOf(exporter.url + path, { ca, auth });
  expect(
    await Promise.all([
      status(),
      status(undefined, '/'),
      status('me:wrong'),
      status('other:first:pass'),
      status('me:first:pass'),
    ]),
  ).toEqual([401, 401, 401, 401, 200]);

  const job = {
    job_name: 'any',
    scrape_interval: '1s',
    scheme: 'https',
    tls_config: { ca_file: caFile },
    basic_auth: { username: 'me', password: 'first:pass' },
  };
  const prometheus = await startPrometheus({
    scrape_configs: [{ ...job, static_configs: [{ targets: [exporter.address] }] }],
  });
  await expect.poll(() => prometheus.query('agent_gateway_exporter_build_info')).toHaveLength(1);
  withPassword('second');
  exporter.child.kill('SIGHUP');
  await expect.poll(() => Promise.all([status('me:first:pass'), status('me:second')])).toEqual([401, 200]);
});

test('client certificates can be required', async () => {
  const [world, { ca, cert, key }] = [await startWorld(), makeCertificate()];
  const { url } = await world.serve([
    webConfig(world, {
      tls_server_config: { cert, key, client_ca: ca, client_auth_type: 'RequireAndVerifyClientCert' },
    }),
  ]);
  expect(await statusOf(url, { ca, cert, key })).toBe(200);
  await expect(statusOf(url, { ca })).rejects.toThrow();
});

test.each([
  [{ basic_auth_users: { me: 'hunter2' } }, ':2: basic_auth_users.me must be a bcrypt hash'],
  [{ tls_server_config: { cert_file: 'absent', key_file: 'absent' } }, 'cert_file cannot be read'],
  [{ tls_server_config: { cert: 'hunter2', key: 'hunter2' } }, 'not a PEM certificate'],
  [{ basic_auth_users: { 'me:hunter2': hashSync('x', 4) } }, 'must not hold a colon'],
  [{ http_server_config: { headers: { 'X-Frame-Options': 'deny.' } } }, 'must be deny or sameorigin'],
  [{ tls_server_config: { client_allowed_sans: ['a'] } }, 'client_allowed_sans is not a known key'],
])('the web config %j is refused', async (content, message) => {
  const world = await startWorld();
  const result = await world.cli(['serve', '--config.check', webConfig(world, content)]);
  expect(result).toMatchObject(oneLine(message));
  expect(result.stderr).not.toContain('hunter2');
});

test('SIGHUP takes a good config, keeps the old one on error, and exports which', async () => {
  const world = await startWorld();
  const exporter = await world.serve();
  const reload = (changes) => {
    world.configure(changes);
    exporter.child.kill('SIGHUP');
  };
  reload({ unattended: { interval_seconds: 'soon' } });
  await expect.poll(exporter.metrics).toMatchObject({ [RELOADED]: 0, exporter_interval_seconds: 1 });
  expect(exporter.stderr).toContain('unattended.interval_seconds must be');
  await world.gateway.vault('unlock');
  await expect.poll(exporter.states).toMatchObject({ vault: 'ready' });
  reload({ unattended: { interval_seconds: 0.3 }, gateway: { app_name: 'NoSuchApp' } });
  await expect.poll(exporter.metrics).toMatchObject({ [RELOADED]: 1, exporter_interval_seconds: 0.3 });
  await expect.poll(exporter.states).toMatchObject({ app: 'unavailable' });
  reload({ state_dir: join(world.dir, 'elsewhere') });
  await expect.poll(() => exporter.metric(RELOADED)).toBe(0);
});
