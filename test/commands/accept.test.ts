import { userInfo } from 'node:os';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { BIN, start } from '../support/system.ts';
import { startCanaryWorld, startWorld } from '../support/world.ts';

/** An open bypass, and an HTTP canary whose URL has moved. */
async function bypassAndMove() {
  const world = await startCanaryWorld();
  await world.credentialed();
  await world.gateway.vault('lock');
  world.gateway.set({ faults: { bypass: true } });
  await world.check();
  world.configure({ targets: { 'canary-api': { url: `${world.url}?moved` } } });
  return Object.assign(world, { id: (await world.status()).incidents[0].id });
}

test('accept takes only what is named, and records who, when and why', async () => {
  const world = await bypassAndMove();
  expect(await world.cli(['accept', world.id, 'nonesuch'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('name 2'),
  });
  expect((await world.cli(['accept', world.id, '--reason', 'two\nlines'])).code).toBe(64);
  expect((await world.cli(['accept', 'canary-api'])).code).toBe(3);
  expect(await world.status()).toMatchObject({ http: 'unknown', incidents: [{ id: world.id }] });

  expect((await world.cli(['accept', world.id, '--reason', '<b>a drill</b>'])).code).toBe(0);
  expect((await world.stored()).incidents).toMatchObject([
    {
      id: world.id,
      accepted_by: userInfo().username,
      accepted_reason: '<b>a drill</b>',
      accepted_at: expect.any(String),
    },
  ]);
  expect((await world.cli(['history'])).stdout).toContain(`by ${userInfo().username}: <b>a drill</b>`);
});

test('accepting another incident by name does not trust a journal that was replaced', async () => {
  const world = await bypassAndMove();
  await world.gateway.resetVault();
  expect((await world.cli(['accept', world.id])).code).toBe(3);
  const { audit, incidents } = await world.status();
  expect([audit, incidents.map(({ kind }) => kind)]).toEqual(['broken', ['audit_broken']]);
  await world.cli(['accept', incidents[0].id]);
  world.gateway.set({ faults: {} });
  expect((await world.check()).report).toMatchObject({ audit: 'verified', incidents: [] });
});

test('at a terminal, a yes to a moved URL does not close a bypass', async () => {
  const world = await bypassAndMove();
  const command = [process.execPath, BIN, 'accept', world.flag];
  const args =
    process.platform === 'darwin'
      ? ['-q', '/dev/null', ...command]
      : ['-qec', command.map(quote).join(' '), '/dev/null'];
  // BSD script refuses the socket that Node gives a child as its input, so cat makes a pipe of it.
  const terminal = start('sh', ['-c', 'cat | script "$@"', 'sh', ...args], { env: world.env });
  for (const [question, answer] of [
    [`Accept incident ${world.id}`, 'n'],
    ['Accept the HTTP canary canary-api', 'y'],
  ]) {
    await expect.poll(() => terminal.stdout).toContain(question);
    terminal.child.stdin.write(`${answer}\n`);
  }
  terminal.child.stdin.end();
  expect((await terminal.exited).code).toBe(3);
  expect(await world.status()).toMatchObject({ http: 'unknown', incidents: [{ kind: 'vault_bypassed' }] });
});

test('a journal that cannot be accepted by that name says why, and how it can be', async () => {
  const world = await startWorld();
  await world.check();
  world.gateway.tamper();
  await world.check();
  const [{ id }] = (await world.status()).incidents;
  for (const args of [['journal'], [id, '--new-baseline']])
    expect(await world.cli(['accept', ...args])).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('The journal cannot be accepted as it is'),
    });
  await world.gateway.resetVault();
  await world.check();
  expect(await world.cli(['accept', 'journal'])).toMatchObject({
    code: 64,
    stderr: expect.stringMatching(new RegExp(`accepted with its incident.*${id}`)),
  });
});

test('--new-baseline does not accept a changed target whose alias is journal', async () => {
  const world = await startCanaryWorld();
  const targets = (url) => ({ targets: { journal: { url }, other: { url } } });
  world.configure({
    ...targets(world.url),
    checks: { http_canary: [{ target_alias: 'journal' }, { target_alias: 'other' }] },
  });
  await world.credentialed();
  world.configure(targets(`${world.url}?moved`));
  expect(await world.cli(['accept', 'other', '--new-baseline'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Changed targets:\n.* other: .*\nJournal: /),
  });
});
