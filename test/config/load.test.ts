import { readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { configTemplate } from '../../src/commands/init.ts';
import { loadConfig } from '../../src/config/load.ts';
import { configJsonSchema } from '../../src/config/schema.ts';
import { cli, tempDir } from '../support/system.ts';

const FULL = readFileSync('test/fixtures/config.yml', 'utf8');

function save(content) {
  const file = join(tempDir(), 'my config.yml');
  writeFileSync(file, content);
  return file;
}
const load = async (content) => ({ ...(await loadConfig(save(content))), file: undefined });

test('a full config loads, with its paths and aliases resolved', async () => {
  const sp = '/Applications/Sallyport.app/Contents/MacOS/sp';
  expect(await load(FULL)).toMatchObject({
    gateway: { home: join(homedir(), '.sallyport') },
    state_dir: join(homedir(), 'Library/Application Support/agent-gateway-exporter'),
    canaries: [
      { channel: 'http', url: 'https://canary.example.com/agent-gateway-canary', timeout_seconds: 10 },
      { channel: 'ssh', target_alias: 'canary-ssh' },
    ],
    audit: { command: [sp, 'audit', 'verify'], timeout_seconds: 15 },
  });
});

test.each([
  ['a BOM', `\ufeff${FULL}`],
  ['CRLF', FULL.replaceAll('\n', '\r\n')],
  ['CR', FULL.replaceAll('\n', '\r')],
  ['comments and trailing spaces', `---\n# é\n${FULL.replaceAll('\n', '  \n\n')}`],
  ['no final newline', FULL.trimEnd()],
])('a file with %s gives the same config', async (_, content) => {
  expect(await load(content)).toEqual(await load(FULL));
});

test.each([
  '# nothing\n',
  'gateway:\nunattended:\ncredentialed:\ntargets:\ntracing:\nchecks:\n  http_canary:\n  audit:\n',
])('empty sections are the defaults: %j', async (content) => {
  expect(await load(content)).toEqual(await load(''));
});

test('relative paths start at the file, and a command is split like a shell would', async () => {
  const file = save(`state_dir: my state\nchecks:\n  audit:\n    command: '"./my tools/verify" --at "a b" $HOME'\n`);
  const { state_dir, audit } = await loadConfig(file);
  expect([state_dir, audit.command]).toEqual([
    join(dirname(file), 'my state'),
    [join(dirname(file), 'my tools/verify'), '--at', 'a b', '$HOME'],
  ]);
});

test('canaries can share settings through a merge key', async () => {
  const { canaries } = await load(
    'checks:\n  ssh_canary:\n    - &first { target_alias: a, timeout_seconds: 3 }\n    - <<: *first\n      target_alias: b\n',
  );
  expect(canaries).toMatchObject(['a', 'b'].map((target_alias) => ({ target_alias, timeout_seconds: 3 })));
});

const target = (url) => `targets:\n  api:\n    url: ${url}\n`;

test.each(
  [
    ['gateway:\n  launch: true\n  app_nmae: X\n', ':3: gateway.app_nmae is not a known key'],
    ['checks:\n  http_canary:\n    target_alais: x\n', ':3: checks.http_canary.target_alais is not a known key'],
    ['checks:\n  ssh_canary:\n    timeout_seconds: 3\n', ':2: checks.ssh_canary.target_alias needs a value'],
    ['otlp:\n  instance: 0001\n', ':2: otlp.instance must be text; put it in quotes'],
    ['checks:\n  ssh_canary: [a, b]\n', ':2: checks.ssh_canary[0] must be a section with a `target_alias: NAME` line'],
    ['checks:\n  ssh_canary: a\n', ':2: checks.ssh_canary must be a section with a `target_alias: NAME` line'],
    ['gateway:\n  sp:\n', ':2: gateway.sp needs a value'],
    ['gateway:\n  sp:\u00a0a\n  launch: true\n', ':2: the line holds an invisible character'],
    ['```yaml\nstate_dir: a\n```\n', ':1: a Markdown fence'],
    ['gateway:\n  launch: hunter2\n', ':2: gateway.launch must be true or false'],
    ['gateway:\n  app_name: “Sallyport”\n', ':2: gateway.app_name has curly quotes'],
    ['gateway:\n\u00a0\u00a0launch: false\n', ':2: <key> is not a known key; it holds an invisible character'],
    ['gateway:\n  launch:false\n', ':1: gateway must be a section'],
    [
      '\nunattended:\n  interval_seconds: 0\n',
      ':3: unattended.interval_seconds must be a number of seconds from 0.1 to 3600',
    ],
    ['unattended:\n  interval_seconds: 30s\n', ':2: unattended.interval_seconds must be a number'],
    [
      'checks:\n  http_canary:\n    target_alias: constructor\n',
      ':3: checks.http_canary.target_alias names an alias that has no entry',
    ],
    [
      'checks:\n  http_canary:\n    target_alias: https://hunter2.example.com\n',
      ':3: checks.http_canary.target_alias must be a name',
    ],
    ['checks:\n  audit:\n    command: verify | tee\n', ':3: checks.audit.command runs without a shell'],
    [
      'credentialed:\n  every_seconds: 60\nchecks:\n  network_guard: false\n',
      ':2: credentialed.every_seconds needs checks.network_guard or a canary',
    ],
    [target('http://hunter2.example.com/'), ':3: targets.api.url must use https'],
    [target('http://127.0.0.1.hunter2.example.com/'), ':3: targets.api.url must use https'],
    [target('https://me:hunter2@example.com/'), ':3: targets.api.url must not hold a user name or password'],
    [target('hunter2.example.com'), ':3: targets.api.url must be a full URL'],
    [target('"https://hunter2.example.com'), ': a colon, a quote or a bracket is missing'],
    [target('*hunter2'), ':3: a *reference has no anchor'],
    ['targets:\n  api: https://hunter2.example.com\n', ':2: targets.api must be a section'],
    ['targets:\n  https://me:hunter2@example.com: {}\n', ':2: targets.<key> must be a name'],
    ['gateway:\n\tlaunch: true\n', ':2: a tab is used to indent'],
    ['state_dir: a\nstate_dir: b\n', ':2: the key on this line appears twice'],
    [Buffer.from(`\ufeff${FULL}`, 'utf16le'), ': the file is not UTF-8 text'],
    ['#'.repeat(70_000), ': the file is over the limit of 64 KiB'],
  ].map((row) => row.toReversed()),
)('is refused with "%s"', async (message, content) => {
  const file = save(content);
  const error = await loadConfig(file).catch((thrown) => thrown);
  expect(error.message.startsWith(file)).toBe(true);
  expect(error.message).toContain(message);
  expect(error.message).not.toMatch(/hunter2|\n/);
});

test.each(['serve', 'check', 'accept', 'doctor'])(
  '%s exits 64 on a bad or missing config, with one line',
  async (command) => {
    const file = save('gateway:\n  lanch: true\n');
    expect(await cli([command, `--config.file=${file}`])).toMatchObject({
      code: 64,
      stdout: '',
      stderr: expect.stringMatching(/^error: .*:2: gateway.lanch .*\n$/),
    });
    expect(await cli([command, '--config.file', `${file}.gone`])).toMatchObject({
      code: 64,
      stderr: expect.stringMatching(/^error: .*no such file.*\n$/),
    });
  },
);

test("the first config loads with its canary block on and off, and keeps sp's path as text", async () => {
  const sp = '/Apps: #1/"odd" & co/sp';
  expect(await load(configTemplate(sp))).toMatchObject({ gateway: { sp }, canaries: [] });
  expect((await load(configTemplate(sp).replace(/^#(?=\w| {2})/gm, ''))).canaries[1].target_alias).toBe('canary-ssh');
});

test('the committed JSON Schema is the generated one', () => {
  expect(JSON.parse(readFileSync('config.schema.json', 'utf8'))).toEqual(configJsonSchema());
});
