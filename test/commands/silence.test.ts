import { expect, test } from 'vitest';
import { startWorld } from '../support/world.ts';

test('silence mutes an alert until it is cleared, and never a security alert', async () => {
  const world = await startWorld();
  const muted = async () => (await world.cli(['status'])).stdout.includes('AgentGatewayAppDown is muted');
  expect([(await world.cli(['silence', 'AgentGatewayAppDown', '--for', '1d'])).code, await muted()]).toEqual([0, true]);
  expect([(await world.cli(['silence', 'appdown', '--clear'])).code, await muted()]).toEqual([0, false]);
  const refusals = {
    'AgentGatewayIncident --for 1d': 'security alert',
    'AgentGatewayLaptopUnseen --for 1d': 'Alertmanager',
    'Typo --for 1d': 'not the name of an alert',
    'AppDown --for 1': 'a length such as',
  };
  for (const [args, words] of Object.entries(refusals))
    expect(await world.cli(['silence', ...args.split(' ')])).toMatchObject({
      code: 64,
      stderr: expect.stringContaining(words),
    });
});
