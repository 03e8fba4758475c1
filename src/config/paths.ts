import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const NAME = 'agent-gateway-exporter';
const SP = 'Applications/Sallyport.app/Contents/MacOS/sp';

export function resolvePath(path: string, base: string): string {
  return resolve(
    base,
    path.replace(/^~(?=\/|$)/, () => homedir()),
  );
}

/** A bare name stays as it is, to be found on PATH. */
export function resolveProgram(path: string, base: string): string {
  return path.includes('/') ? resolvePath(path, base) : path;
}

/** macOS ignores the XDG variables here, because launchd would not pass them on and the service would look elsewhere. */
export function defaultConfigFile(): string {
  const base = process.platform === 'darwin' ? undefined : process.env.XDG_CONFIG_HOME;
  return join(base || join(homedir(), '.config'), NAME, 'config.yml');
}

export function defaultStateDir(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library/Application Support', NAME);
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), NAME);
}

export function defaultSp(): string {
  return [join('/', SP), join(homedir(), SP)].find(existsSync) ?? join('/', SP);
}

export function defaultGatewayHome(): string {
  return process.env.SALLYPORT_HOME || join(homedir(), '.sallyport');
}
