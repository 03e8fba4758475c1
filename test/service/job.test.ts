import { mkdirSync, readFileSync, realpathSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { stableNode } from '../../src/platform/launchd/agent.ts';
import { tempDir } from '../support/system.ts';
import { makeMac } from './mac.ts';

const serves = (mac) =>
  expect.poll(async () => (await fetch(`http://${mac.address}/metrics`)).text()).toContain('agent_gateway_check_state');

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
  return path;
}

test("the job serves under launchd's bare PATH, and is Node itself, which takes launchd's SIGTERM", async () => {
  const mac = await makeMac();
  await mac.install();
  const job = mac.launch();
  await serves(mac);
  expect(await job.stop()).toEqual({ code: 0, signal: null, stdout: '', stderr: '' });
  await expect(fetch(`http://${mac.address}/metrics`)).rejects.toThrow();
  expect(JSON.parse(readFileSync(mac.logFile, 'utf8').split('\n')[0])).toHaveProperty('msg');
  expect(statSync(mac.logFile).mode & 0o777).toBe(0o600);
});

test('restarts with a bad config do not grow the log, and the first start after it is mended works', async () => {
  const mac = await makeMac();
  await mac.install();
  mkdirSync(dirname(mac.logFile), { recursive: true });
  writeFileSync(mac.logFile, Array.from({ length: 5000 }, (_, line) => `old ${line}\n`).join(''));
  writeFileSync(mac.configFile, 'gatewya: {}\n');
  for (let start = 0; start < 4; start++) expect(await mac.launch().exited).toMatchObject({ code: 64 });
  const lines = readFileSync(mac.logFile, 'utf8').trimEnd().split('\n');
  expect(lines).toHaveLength(2001);
  expect(lines.slice(-3)).toEqual(['old 4999', expect.stringContaining('gatewya'), lines.at(-2)]);

  writeFileSync(mac.configFile, mac.config);
  mac.launch();
  await serves(mac);
});

test('the job follows the link to Node that was on PATH, and status notices when it is gone', async () => {
  const mac = await makeMac();
  const node = link(process.execPath, join(mac.home, 'bin/node'));
  await mac.install([], { PATH: `${dirname(node)}:${mac.env.PATH}` });
  rmSync(node);
  expect(await mac.service(['status'])).toMatchObject({ code: 1, stdout: expect.stringContaining(`without ${node}`) });

  writeFileSync(node, `#!/bin/sh\necho upgraded\nexec '${process.execPath}' "$@"\n`, { mode: 0o755 });
  mac.launch();
  await serves(mac);
  expect(readFileSync(mac.logFile, 'utf8')).toMatch(/^upgraded\n/);
});

test("Node is named by a lasting link, never by a shell's own link or one to another Node", () => {
  const root = realpathSync(tempDir());
  const keg = join(root, 'Cellar/node@20/20.20.2');
  const real = join(keg, 'bin/node');
  mkdirSync(dirname(real), { recursive: true });
  writeFileSync(real, '');
  const useless = [
    link(real, join(root, 'fnm_multishells/123/bin/node')),
    link(process.execPath, join(root, 'other/node')),
    real,
  ];
  const path = useless.map(dirname).join(':');
  expect(stableNode(real, path)).toBe(real);
  const opt = link(keg, join(root, 'opt/node@20'));
  expect(stableNode(real, path)).toBe(join(opt, 'bin/node'));
  const lasting = link(real, join(root, 'bin/node'));
  expect(stableNode(real, `${path}:${dirname(lasting)}`)).toBe(lasting);
});
