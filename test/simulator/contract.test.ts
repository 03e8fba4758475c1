import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { run, start } from '../support/system.ts';
import { startCanaryWorld } from '../support/world.ts';

function speakMcp({ gateway }) {
  const { child, stop } = start(gateway.sp, ['mcp'], { env: { SALLYPORT_HOME: gateway.home } });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  const send = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
    return JSON.parse((await lines.next()).value);
  };
  const call = async (name, args) =>
    JSON.parse((await send('tools/call', { name, arguments: args })).result.content[0].text);
  return { send, call, stop };
}

test('sp answers what it lacks with usage and exit 0, and shakes hands with the app dead', async () => {
  const world = await startCanaryWorld();
  expect(await run(world.gateway.sp, ['audit', 'verify'])).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('usage'),
  });
  await world.gateway.kill();
  const { send } = speakMcp(world);
  expect((await send('initialize')).result).toMatchObject({
    protocolVersion: '2024-11-05',
    serverInfo: { name: 'sallyport' },
  });
  expect([(await send('tools/list')).result.tools, (await send('ping')).error.code]).toEqual([[], -32601]);
  expect((await send('tools/call', { name: 'x' })).result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("isn't running") }],
  });
});

test('decisions come in order, each with its rows, and an approval outlives sp but not a lock', async () => {
  const world = await startCanaryWorld();
  const outcome = async (name, args) => {
    const before = await world.gateway.vault();
    const { error_code = 'ok' } = await speakMcp(world).call(name, args);
    const after = await world.gateway.vault();
    return `${error_code} rows=${after.rows - before.rows} cards=${after.cardsRaised - before.cardsRaised}`;
  };
  const action = () => outcome('ssh.exec', { host: 'canary-ssh', cmd: 'true' });
  expect(await outcome('health_probe')).toBe('SALLYPORT_UNKNOWN_TOOL rows=1 cards=0');
  expect(await outcome('ssh.exec', { host: 'other' })).toBe('SALLYPORT_UNKNOWN_HOST rows=1 cards=0');
  expect([await action(), await action()]).toEqual(['ok rows=2 cards=1', 'ok rows=2 cards=0']);
  await world.gateway.vault('lock');
  expect([await action(), await outcome('health_probe')]).toEqual(Array(2).fill('SALLYPORT_LOCKED rows=1 cards=0'));
  await world.gateway.vault('unlock');
  world.gateway.set({ person: 'declines' });
  expect(await action()).toBe('SALLYPORT_DENIED rows=1 cards=1');
});

test('a call that waits for a card blocks the next one', async () => {
  const world = await startCanaryWorld();
  world.gateway.set({ person: 'away', cardLifetimeMs: 500 });
  const { send } = speakMcp(world);
  const replies = await Promise.all([
    send('tools/call', { name: 'ssh.exec', arguments: { host: 'canary-ssh' } }),
    send('tools/list'),
  ]);
  expect(replies.map(({ id }) => id)).toEqual([1, 2]);
  expect(replies[0].result.content[0].text).toContain('SALLYPORT_ASK_TIMEOUT');
});
