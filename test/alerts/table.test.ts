import { expect, test } from 'vitest';
import { alertForResult, alertNamed } from '../../src/alerting/table.ts';
import { causesOf, messageOf } from '../../src/alerting/words.ts';
import { CHECKS } from '../../src/checks/registry.ts';
import { isFailing } from '../../src/model/states.ts';

test('every failing cause has an alert of its class that gives its reason and its step, and no other cause has one', () => {
  for (const check of CHECKS) {
    for (const { name, state, severity, reason, next } of causesOf(check)) {
      const alert = alertForResult(check, state, severity);
      expect(alert?.class, name).toBe(isFailing(severity) ? severity : undefined);
      if (!alert) continue;
      const message = messageOf(alert, { instance: 'mac-1', check, state, canary: 'staging', cause: name });
      expect(message).toEqual({ summary: expect.stringContaining(reason), description: next });
      expect(message.summary).toContain('mac-1');
    }
  }
});

test('a check that the table does not name gets the alert of its class', () => {
  expect(['security', 'availability', 'configuration'].map((name) => alertForResult('new', 'bad', name).name)).toEqual([
    'AgentGatewayControlBreached',
    'AgentGatewayCheckUnavailable',
    'AgentGatewayCheckMisconfigured',
  ]);
});

test('the first step after a bypass is to quit the app', () => {
  expect(messageOf(alertNamed('AgentGatewayIncident'), { instance: 'mac-1', kind: 'vault_bypassed' })).toEqual({
    summary: 'The vault on mac-1 let an action through while locked.',
    description: expect.stringMatching(/^Quit the app/),
  });
});

test("a changed host key is told as the SSH canary's, although every canary has that cause", () => {
  const subject = { instance: 'mac-1', kind: 'ssh_host_key', cause: 'host_key', canary: 'bastion' };
  expect(messageOf(alertNamed('AgentGatewayIncident'), subject).summary).toContain(
    '(bastion): the host key of the SSH',
  );
});
