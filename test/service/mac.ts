import { copyFileSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'plist';
import { cli, freePort, ROOT, start, tempDir } from '../support/system.ts';

export const BARE_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';

/** A home folder with an awkward name, a config in it, and a stand-in launchctl. */
export async function makeMac() {
  const home = join(realpathSync(tempDir()), `R&D <"it's"> $(home)`);
  const bin = tempDir();
  mkdirSync(home);
  copyFileSync(join(ROOT, 'test/service/launchctl.sh'), join(bin, 'launchctl'));
  writeFileSync(join(bin, 'calls'), '');
  const configFile = join(home, 'my & config.yml');
  const config = JSON.stringify({ gateway: { launch: false, sp: join(home, 'no-sp') } });
  writeFileSync(configFile, config);
  const address = `127.0.0.1:${await freePort()}`;
  const env = { HOME: home, PATH: `${bin}:${dirname(process.execPath)}:${BARE_PATH}` };
  const plistFile = join(home, 'Library/LaunchAgents/local.agent-gateway-exporter.plist');
  const plist = () => parse(readFileSync(plistFile, 'utf8'));
  const service = (args, more = {}) => cli(['service', ...args], { env: { ...env, ...more }, cwd: home });
  return {
    home,
    bin,
    env,
    address,
    config,
    configFile,
    plistFile,
    plist,
    service,
    logFile: join(home, 'Library/Logs/agent-gateway-exporter.log'),
    install: (flags = [], more = {}) =>
      service(['install', '--config.file=my & config.yml', `--web.listen-address=${address}`, ...flags], more),
    set: (name, content) => writeFileSync(join(bin, name), content),
    verbs: () => readFileSync(join(bin, 'calls'), 'utf8').match(/^\w+/gm) ?? [],
    /** Starts the installed job as launchd would. */
    launch() {
      const [program, ...args] = plist().ProgramArguments;
      return start(program, args, { cwd: '/', env: { HOME: home, PATH: BARE_PATH } });
    },
  };
}
