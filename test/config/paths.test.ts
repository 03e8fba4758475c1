import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { commandLine, filePath } from '../../src/config/fields.ts';
import { defaultCheckpoint } from '../../src/config/paths.ts';
import { BIN, cli, run as runProgram, tempDir } from '../support/system.ts';

const DEFAULT = '.config/agent-gateway-exporter/config.yml';
const refusal = (words) => ({ code: 64, stderr: expect.stringMatching(new RegExp(`^error: .*${words}.*\\n$`)) });

function makeHome() {
  const [home, cwd] = [tempDir(), tempDir()];
  mkdirSync(join(home, '.config'));
  const run = (args, env) => cli(args, { cwd, env: { PATH: process.env.PATH, HOME: home, ...env } });
  return { home, cwd, file: join(home, DEFAULT), run };
}

test.each([
  ['$HOME/state', 'variable'],
  [`\${XDG_STATE_HOME}/state`, 'variable'],
  ['/tmp/state-$USER', 'variable'],
  ['$(pwd)/state', 'variable'],
  ['~someone/state', '~name'],
  ['~/Library/Application\\ Support/state', 'backslash'],
  ['file:///state', 'not a URL'],
])('the path %s is refused', (path, words) => {
  expect(filePath.safeParse(path).error.issues[0].message).toContain(words);
});

test.each(['~', '~/a b', './~a', '/Volumes/US$ 5/a', '/a/com~apple~b', 'a:b'])('the path %s is taken', (path) => {
  expect(filePath.parse(path)).toBe(path);
});

test('the paths in a command are held to the same rule, and a script for a shell is not', () => {
  for (const line of ['$HOME/verify', '~someone/verify', 'verify $HOME/journal', 'verify --in=$HOME/journal'])
    expect(commandLine.safeParse(line).error.issues[0].message).toContain('not expanded');
  expect(commandLine.parse('verify ~/a --in=~/b')).toEqual(['verify', `${homedir()}/a`, `--in=${homedir()}/b`]);
  expect(commandLine.parse("sh -c '$HOME/verify'")).toEqual(['sh', '-c', '$HOME/verify']);
});

test.each([
  ['--config.file', 'state_dir: $HOME/a', ':1: state_dir'],
  ['--config.file', 'gateway:\n  home: $HOME/a', ':2: gateway.home'],
  ['--config.file', 'gateway:\n  sp: $HOME/a', ':2: gateway.sp'],
  ['--web.config.file', 'tls_server_config:\n  key_file: $HOME/a', ':2: tls_server_config.key_file'],
])('%s with %j names the key', async (flag, content, key) => {
  const { cwd, run } = makeHome();
  writeFileSync(join(cwd, 'a.yml'), content);
  expect(await run(['--config.check', `${flag}=a.yml`])).toMatchObject(refusal(`${key} holds a variable`));
});

test.each([
  ['state_dir: !env STATE', ':1: tags such as !env'],
  ['tracing:\n  endpoint: http://$COLLECTOR:4318', ':2: tracing.endpoint holds a variable'],
  [`tracing:\n  endpoint: http://localhost/\${TENANT}`, ':2: tracing.endpoint holds a variable'],
])('%j is not taken letter for letter', async (content, words) => {
  const { cwd, run } = makeHome();
  writeFileSync(join(cwd, 'a.yml'), content);
  expect(await run(['--config.check', '--config.file=a.yml'])).toMatchObject(refusal(words));
});

test('a config from a pipe is read to its end', async () => {
  const script = '{ echo gateway:; sleep 1; echo "  lanch: true"; } | "$@" --config.check --config.file=/dev/stdin';
  expect(await runProgram('sh', ['-c', script, 'sh', process.execPath, BIN])).toMatchObject(refusal('lanch'));
});

test('a path in a flag, an argument or a variable gets its home folder or a refusal, and never a stray folder', async () => {
  const { home, cwd, run } = makeHome();
  expect(await run(['init', '--config.file=$HOME/a.yml'])).toMatchObject(refusal('--config.file holds a variable'));
  expect(await run(['assets', '$HOME/a'])).toMatchObject(refusal('the folder holds a variable'));
  expect(await run(['--config.check'], { SALLYPORT_HOME: '$HOME/a' })).toMatchObject(refusal('SALLYPORT_HOME holds'));
  await run(['canary', 'http', '--generate-secret', '--secret-file=~/secret']);
  await run(['assets', '~/assets']);
  expect([readdirSync(cwd), readdirSync(home).sort()]).toEqual([[], ['.config', 'assets', 'secret']]);
});

test.each([
  [['check', '--config.file=a', '--config.file=b'], '--config.file'],
  [['--log.level=info', '--log.level=debug'], '--log.level'],
  [['service', '--config.file=a', 'install', '--dry-run', '--config.file=b'], '--config.file'],
  [['canary', 'http', '--listen-address=127.0.0.1:1', '--listen-address=127.0.0.1:2'], '--listen-address'],
])('%j is refused', async (args, flag) => {
  expect(await makeHome().run(args)).toMatchObject(refusal(`${flag} is given twice`));
});

test('the default config may be absent, but not a broken link or a near name', async () => {
  const check = async (arrange) => {
    const { home, file, run } = makeHome();
    arrange(file, join(home, 'gone'));
    expect(existsSync(file)).toBe(false);
    return run(['--config.check', '--log.level=info', '--log.level=info']);
  };
  const inFolder = (make) => (file, gone) => mkdirSync(dirname(file), { recursive: true }) && make(file, gone);
  expect(await check(() => {})).toMatchObject({ code: 0, stdout: expect.stringContaining('no config file') });
  expect(await check(inFolder((file, gone) => symlinkSync(gone, file)))).toMatchObject(refusal('config.yml is a link'));
  expect(await check((file, gone) => symlinkSync(gone, dirname(file)))).toMatchObject(refusal('exporter is a link'));
  expect(await check(inFolder((file) => symlinkSync(file, file)))).toMatchObject(refusal('cannot read it'));
  expect(await check(inFolder((file) => writeFileSync(file.replace(/yml$/, 'yaml'), '')))).toMatchObject(
    refusal('config.yaml would not be read'),
  );
});

test.each([
  [['check', '--config.file='], '--config.file'],
  [['canary', 'ssh', '--prefix='], '--prefix'],
  [['canary', 'http', '--generate-secret', '--secret-file='], '--secret-file'],
  [['assets', ''], 'the folder'],
])('an empty path in %j, as an unset variable leaves, is not the working folder', async (args, name) => {
  const { cwd, run } = makeHome();
  expect(await run(args)).toMatchObject(refusal(`${name} is empty`));
  expect(readdirSync(cwd)).toEqual([]);
});

test('sudo is refused where root would write into the home folder, and root as such is not', async () => {
  const { home, file, run } = makeHome();
  const asRoot = { NODE_OPTIONS: '--import=data:text/javascript,process.getuid=()=>0' };
  const sudo = { ...asRoot, SUDO_UID: '501' };
  for (const args of [['init'], ['check'], [], ['service', 'install']])
    expect(await run(args, sudo)).toMatchObject(refusal(`run ${args[0] ?? 'serve'} without sudo`));
  expect(readdirSync(home, { recursive: true })).toEqual(['.config']);
  for (const args of [['--config.check'], ['canary', 'http', '--generate-secret', '--secret-file=secret']])
    expect(await run(args, sudo)).toMatchObject({ code: 0 });
  expect([await run(['init'], asRoot), existsSync(file)]).toMatchObject([{ code: 0 }, true]);
});

test('a state folder that another user has left is named with its owner', async () => {
  const { home, run } = makeHome();
  mkdirSync(join(home, 'state'), 0o700);
  writeFileSync(join(home, 'a.yml'), 'state_dir: state/below');
  const asOther = { NODE_OPTIONS: '--import=data:text/javascript,process.getuid=()=>54321' };
  const owner = process.getuid() === 0 ? 'root' : `user ${process.getuid()}`;
  for (const command of ['check', 'status'])
    expect(await run([command, `--config.file=${home}/a.yml`], asOther)).toMatchObject(
      refusal(`/state belongs to ${owner}.*chown`),
    );
});

test('the default home has its checkpoint elsewhere, however a link spells it', () => {
  const [home, disk] = [tempDir(), tempDir()];
  vi.stubEnv('HOME', home);
  onTestFinished(vi.unstubAllEnvs);
  const apart = join(home, 'Library/Application Support/dev.sallyport.mac/integrity-anchor.json');
  expect(defaultCheckpoint(join(home, '.sallyport/'))).toBe(apart);
  expect(defaultCheckpoint(disk)).toBe(join(disk, 'integrity-anchor.json'));
  symlinkSync(disk, join(home, '.sallyport'));
  symlinkSync('.sallyport', join(home, 'link'));
  expect([disk, join(home, 'link')].map(defaultCheckpoint)).toEqual([apart, apart]);
});

test('an unknown flag is named without its value', async () => {
  expect(await makeHome().run(['canary', 'http', '--token=hunter2'])).toMatchObject(refusal("option '--token'"));
});

test('init does not hide a config.yaml behind a new config.yml', async () => {
  const { file, run } = makeHome();
  mkdirSync(dirname(file));
  writeFileSync(file.replace(/yml$/, 'yaml'), '');
  expect([await run(['init']), existsSync(file)]).toMatchObject([refusal('config.yaml would not be read'), false]);
});
