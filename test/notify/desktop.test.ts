import { delimiter } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { desktopNotifier } from '../../src/outputs/notify/notifiers.ts';
import { createDialog, showBanner } from '../../src/platform/desktop.ts';
import { isAlive, tempDir } from '../support/system.ts';
import { recorder } from './support.ts';

const STAYS_OPEN = 'exec /bin/sleep 60';
const HOSTILE = '-e do shell script "touch x" & \\n <b>$(id)</b>';
const { signal } = new AbortController();

/** Makes a stand-in the only desktop program that can be found. */
function onlyProgram(name, rest) {
  const folder = tempDir();
  const calls = recorder(folder, name, rest);
  vi.stubEnv('PATH', folder + delimiter + tempDir());
  onTestFinished(() => {
    vi.unstubAllEnvs();
    for (const { pid } of calls()) if (isAlive(pid)) process.kill(pid);
  });
  return calls;
}

test.each([
  [false, 'display alert as informational'],
  [true, 'display notification'],
])('a security alert opens a dialog, and with a banner seen: %s, any other notice is a %s', async (seen, other) => {
  const calls = onlyProgram('osascript');
  const incident = { alert: 'AgentGatewayIncident', class: 'security', labels: { kind: 'audit_broken' } };
  const outage = { alert: 'AgentGatewayAppDown', class: 'availability', labels: { check: 'app' } };
  for (const notice of [
    { ...incident, status: 'firing' },
    { ...incident, status: 'resolved' },
    { ...outage, status: 'firing' },
  ])
    expect(await desktopNotifier(() => seen).send([notice], { signal })).toBeUndefined();
  const statements = calls().map(({ args }) => args[3].match(/display \w+|as \w+/g).join(' '));
  expect(statements).toEqual(['display alert as critical', other, other]);
});

test('text reaches osascript only as arguments after the options', async () => {
  const calls = onlyProgram('osascript');
  await createDialog('critical')(HOSTILE, HOSTILE);
  await showBanner('osascript', { title: HOSTILE, body: HOSTILE }, signal);
  expect(calls().map(({ args }) => args.slice(-3))).toEqual(Array(2).fill(['--', HOSTILE, HOSTILE]));
  expect(
    calls()
      .flatMap(({ args }) => args.slice(0, -2))
      .join(),
  ).not.toContain('touch');
});

test('text reaches notify-send as no option, markup or escape', async () => {
  const calls = onlyProgram('notify-send');
  await showBanner('notify-send', { title: '--wait', body: HOSTILE, urgent: true }, signal);
  expect(calls()[0].args.slice(1)).toEqual([
    '--urgency=critical',
    '--',
    '--wait',
    '-e do shell script "touch x" &amp; \\\\n &lt;b&gt;$(id)&lt;/b&gt;',
  ]);
});

test('an open dialog counts as taken, and the next one takes its place and its text', async () => {
  const calls = onlyProgram('osascript', STAYS_OPEN);
  const dialog = createDialog('critical');
  for (const text of ['first', 'second', 'first']) expect(await dialog('title', text)).toBeUndefined();
  await expect.poll(() => calls().map(({ pid }) => isAlive(pid))).toEqual([false, false, true]);
  expect(calls().map(({ body }) => body)).toEqual(['first', 'second\n\nfirst', 'first\n\nsecond']);
});

test('an osascript that fails has taken nothing, however late it fails', async () => {
  onlyProgram('osascript', '/bin/sleep 2; exit 1');
  const [dialog, late] = [createDialog('critical'), vi.fn()];
  await dialog('title', 'text', late);
  await expect.poll(() => late.mock.calls).toEqual([[]]);
  expect(await dialog('title', 'text', late)).toBe('osascript exited with code 1');
});
