import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { errorCode, UsageError } from '../model/errors.ts';

const NAME = 'agent-gateway-exporter';
const SP = 'Applications/Sallyport.app/Contents/MacOS/sp';

const SHELL_HABITS: [RegExp, string][] = [
  [/\$[A-Za-z_{]|^\$\(|^`|^%\w+%/, 'holds a variable, which is not expanded; write the path out, or start it with ~/'],
  [/^~[^/]/, 'starts with ~name, which is not expanded; write the path out, or start it with ~/'],
  [/\\[ ~()&']/, "holds a shell's backslash; write the path without it"],
  [/^[a-z]+:\/\//i, 'must be a path, not a URL'],
];

/** Why a path, taken letter for letter, would not be the one that was meant. The words follow the key's name. */
export function pathFault(path: string): string | undefined {
  return SHELL_HABITS.find(([habit]) => habit.test(path))?.[1];
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

export function resolvePath(path: string, base: string): string {
  return resolve(base, expandHome(path));
}

/** launchd, systemd and `.env` files hand a variable on just as it was written. */
export function pathVariable(name: string): string | undefined {
  const path = process.env[name];
  if (!path) return undefined;
  const fault = existsSync(path) ? undefined : pathFault(path);
  if (fault) throw new UsageError(`${name} ${fault}`);
  return expandHome(path);
}

/** For a default config that is not there: throws if a broken link or a near name shows that someone made one. */
export function refuseMisplacedConfig(file: string): void {
  for (let path = file; !existsSync(path); path = dirname(path)) {
    if (isLink(path)) throw new UsageError(`${path} is a link to something that is gone`);
  }
  const near = [file.replace(/\.yml$/, '.yaml'), `${file}.txt`].find(existsSync);
  if (near) throw new UsageError(`${near} would not be read; rename it to ${file}, or name it with --config.file`);
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** True only if nobody made a config. A closed folder or a misplaced file must not pass for none. */
export function isAbsentConfig(file: string): boolean {
  try {
    statSync(file);
    return false;
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') return errorCode(error) === 'ENOTDIR';
  }
  refuseMisplacedConfig(file);
  return true;
}

/** A bare name stays as it is, to be found on PATH. */
export function resolveProgram(path: string, base: string): string {
  return path.includes('/') ? resolvePath(path, base) : path;
}

/** macOS ignores the XDG variables here, because launchd would not pass them on and the service would look elsewhere. */
export function defaultConfigFile(): string {
  const base = process.platform === 'darwin' ? undefined : pathVariable('XDG_CONFIG_HOME');
  return join(base || join(homedir(), '.config'), NAME, 'config.yml');
}

export function defaultStateDir(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library/Application Support', NAME);
  return join(pathVariable('XDG_STATE_HOME') || join(homedir(), '.local/state'), NAME);
}

export function defaultSp(): string {
  return [join('/', SP), join(homedir(), SP)].find(existsSync) ?? join('/', SP);
}

export function defaultGatewayHome(): string {
  return pathVariable('SALLYPORT_HOME') || join(homedir(), '.sallyport');
}

const realPath = (path: string) => (existsSync(path) ? realpathSync.native(path) : resolve(path));

/** The gateway keeps it apart from its default home, however a link spells that, and inside any other. */
export function defaultCheckpoint(home: string): string {
  const isDefault = realPath(home) === realPath(join(homedir(), '.sallyport'));
  return join(
    isDefault ? join(homedir(), 'Library/Application Support/dev.sallyport.mac') : home,
    'integrity-anchor.json',
  );
}
