import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, cli, run, start, tempDir } from '../support/system.ts';
import { parseMetrics, statesIn } from '../support/world.ts';

test('init finds sp, writes a valid config to the default place, and never overwrites it', async () => {
  const home = tempDir();
  const sp = join(home, 'Applications/Sallyport.app/Contents/MacOS/sp');
  mkdirSync(dirname(sp), { recursive: true });
  writeFileSync(sp, '');
  const env = { HOME: home };
  const file = join(home, '.config/agent-gateway-exporter/config.yml');
  expect(await cli(['init'], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Found Sallyport's sp"),
  });
  expect(await cli(['--config.check'], { env })).toMatchObject({ code: 0, stdout: `${file} is valid\n` });
  expect([statSync(file).mode & 0o777, existsSync(join(dirname(file), 'config.schema.json'))]).toEqual([0o600, true]);
  // An app that is really installed comes first.
  const installed = sp.slice(home.length);
  expect(readFileSync(file, 'utf8')).toContain(`sp: ${existsSync(installed) ? installed : sp}`);
  expect((await cli(['init', `--config.file=${home}/folder/`], { env })).code).toBe(64);
  writeFileSync(file, '# mine');
  expect([(await cli(['init'], { env })).code, readFileSync(file, 'utf8')]).toEqual([64, '# mine']);
});

test('the demo needs only Node, says that it is simulated, follows each word, and leaves nothing behind', async () => {
  const path = tempDir();
  symlinkSync(process.execPath, join(path, 'node'));
  const demo = start(process.execPath, [BIN, 'demo', '--web.listen-address=127.0.0.1:0'], {
    env: { PATH: path, HOME: path },
  });
  await expect.poll(() => demo.stdout).toMatch(/SIMULATED[\s\S]*vault=locked/);
  const url = /Metrics: +(\S+)/.exec(demo.stdout)[1];
  const folder = dirname(/--config.file=(\S+)/.exec(demo.stdout)[1]);
  const states = async () => statesIn(parseMetrics(await (await fetch(url)).text()));
  for (const [word, expected] of [
    ['unlock', { vault: 'ready' }],
    ['canary', { network_guard: 'enforced', http: 'ok', key_binding: 'enforced', ssh: 'ok', tool: 'ok' }],
    ['guard\ncanary', { network_guard: 'open' }],
    ['leak\ncanary', { key_binding: 'leaked' }],
    ['server\ncanary', { tool: 'failed' }],
    ['lock', { vault: 'locked' }],
    ['kill', { app: 'unavailable' }],
    ['start', { app: 'ready', vault: 'locked' }],
    ['tamper', { audit: 'broken' }],
    ['bypass', { vault: 'bypassed' }],
    ['reset', { vault: 'locked' }],
    ['accept', { audit: 'verified' }],
  ]) {
    demo.child.stdin.write(`${word}\n`);
    await expect.poll(states).toMatchObject(expected);
  }
  expect(demo.stdout).toContain('check --credentialed exited 0');
  expect(demo.stdout).toMatch(
    /NOTICE .*security alert\n.*a journal row was edited.*\n.*\n.*Shown only here: \S+ is not on PATH/,
  );
  const file = join(path, 'evidence.html');
  await run(process.execPath, [BIN, 'evidence', `--config.file=${folder}/config.yml`, `--output=${file}`]);
  expect(readFileSync(file, 'utf8')).toContain('The gateway was simulated');
  demo.child.stdin.write('quit\n');
  expect([(await demo.exited).code, existsSync(folder)]).toEqual([0, false]);
  await expect.poll(async () => (await run('pgrep', ['-f', folder])).stdout).toBe('');
});
