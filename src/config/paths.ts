import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt, errorCode, explained, UsageError } from '../model/errors.ts';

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

/** A section whose keys that end in `_file` have been made absolute. */
export function resolveFiles<Section extends object>(section: Section, base: string): Section {
  const files = Object.entries(section).filter(([key, path]) => key.endsWith('_file') && path);
  return { ...section, ...Object.fromEntries(files.map(([key, path]) => [key, resolvePath(path, base)])) };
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
    if (attempt(() => lstatSync(path).isSymbolicLink()))
      throw new UsageError(`${path} is a link to something that is gone`);
  }
  const near = [file.replace(/\.yml$/, '.yaml'), `${file}.txt`].find(existsSync);
  if (near) throw new UsageError(`${near} would not be read; rename it to ${file}, or name it with --config.file`);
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

/** The path with its links followed, as far as it exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPath(dirname(path)), basename(path));
}

/** The gateway keeps it apart from its default home, however a link spells that, and inside any other. */
export function defaultCheckpoint(home: string): string {
  const isDefault = realPath(home) === realPath(join(homedir(), '.sallyport'));
  return join(
    isDefault ? join(homedir(), 'Library/Application Support/dev.sallyport.mac') : home,
    'integrity-anchor.json',
  );
}

/**
 * The text of a file that a config key or a variable names. Such a file is read at each use, so a new token or
 * certificate needs no restart. No message quotes it or its path, since either may be a secret in the wrong place.
 */
export function readNamedFile(key: string, path: string, maxKiB = 4): string {
  return explained(`${key} cannot be read`, () => {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= maxKiB * 1024) return readFileSync(path, 'utf8');
    throw new UsageError(`${key} must be a regular file of at most ${maxKiB} KiB`);
  });
}
