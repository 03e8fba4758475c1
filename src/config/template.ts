import { stringify } from 'yaml';

export const SCHEMA_FILE = 'config.schema.json';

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
