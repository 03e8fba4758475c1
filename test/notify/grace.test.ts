import { expect, test } from 'vitest';
import { checkGracePeriods } from '../../src/commands/settings.ts';
import { configSchema } from '../../src/config/schema.ts';

const check = (grace_seconds) => checkGracePeriods(configSchema.parse({ notify: { grace_seconds } }));

test.each([{ AgentGatewayAppDown: 1800, AgentGatewayCanaryUnavailable: 0 }, {}, null])('%j is taken', (periods) => {
  expect(() => check(periods)).not.toThrow();
});

test.each([
  [{ AppDown: 60 }, 'notify.grace_seconds.AppDown is not the name of an alert'],
  [{ 'https://chat.example/s3cr3t': 60 }, 'notify.grace_seconds.<key> is not the name of an alert'],
  [{ AgentGatewayIncident: 60 }, 'is a security alert'],
  [{ AgentGatewayLaptopUnseen: 60 }, 'is never sent'],
  [{ AgentGatewayAppDown: '30m' }, 'must be a number of seconds'],
])('%j is refused', (periods, words) => {
  expect(() => check(periods)).toThrow(words);
});
