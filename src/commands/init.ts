import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { configPath } from '../config/load.ts';
import { defaultSp, refuseMisplacedConfig } from '../config/paths.ts';
import { explained, UsageError } from '../model/errors.ts';
import { locate } from '../platform/files.ts';
import { type CommonOptions, inPackage, stdout } from './options.ts';

const SCHEMA_FILE = 'config.schema.json';

/** The first config. It runs both lanes as it is, and the canaries once their block is uncommented. */
export function configTemplate(sp: string): string {
  return `# yaml-language-server: $schema=./${SCHEMA_FILE}
# No secret belongs in this file. The gateway holds the canary keys.

gateway:
  sp: ${stringify(sp, { lineWidth: 0, blockQuote: false }).trim()}
  launch: true # start the app when it is absent, at most three times an hour

unattended:
  interval_seconds: 30 # process, catalog and journal; adds no audit row
  heartbeat_seconds: 900 # vault probe; adds one audit row

# \`check --credentialed\` needs no set-up. To prove your keys too, set up the canaries and take the # off these lines.
#targets:
#  canary-api:
#    url: https://canary.example.com:8443/agent-gateway-canary
#checks:
#  http_canary:
#    target_alias: canary-api
#  ssh_canary:
#    target_alias: canary-ssh # the host's name in the gateway
`;
}

export function init(options: CommonOptions): void {
  if (options['config.file']?.endsWith('/')) throw new UsageError('--config.file must name a file, not a folder');
  const file = configPath(options['config.file']);
  if (existsSync(file)) throw new UsageError(`${file} already exists, and was left as it is`);
  if (options['config.file'] === undefined) refuseMisplacedConfig(file);
  const sp = locate(defaultSp()) ?? locate('sp');
  const schema = join(dirname(file), SCHEMA_FILE);
  explained(`cannot write ${file}`, () => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, configTemplate(sp ?? defaultSp()), { flag: 'wx', mode: 0o600 });
    if (!existsSync(schema)) writeFileSync(schema, readFileSync(inPackage(SCHEMA_FILE)), { mode: 0o600 });
  });
  stdout(`Wrote ${file}`);
  if (sp) stdout(`Found Sallyport's sp at ${sp}\nNext: agent-gateway-exporter doctor`);
  else
    stdout(
      'Sallyport was not found. Install it, or set gateway.sp. To try the exporter without it: agent-gateway-exporter demo',
    );
}
