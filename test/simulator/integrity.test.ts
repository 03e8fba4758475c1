import { verify } from 'node:crypto';
import {
  appendFileSync,
  chmodSync,
  copyFileSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { expect, test } from 'vitest';
import { editFile } from '../support/sshd.ts';
import { startWorld } from '../support/world.ts';
import { startEngine, unlockedEngine } from './engine.ts';

const rowsIn = (file) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const editRows = (file, change) =>
  writeFileSync(
    file,
    change(rowsIn(file))
      .map((row) => `${JSON.stringify(row)}\n`)
      .join(''),
  );

test('the checkpoint is signed over its sorted fields, names a row, and is replaced by rename', () => {
  const app = startEngine();
  expect(existsSync(app.checkpointFile)).toBe(false);
  app.step('unlock');
  expect(app.checkpoint()).toMatchObject({ counter: 1, head_seq: 0, head_hash: '0'.repeat(64) });
  const { ino } = statSync(app.checkpointFile);
  app.step('lock');
  const { sig, ...fields } = app.checkpoint();
  expect(Object.keys(fields).join()).toBe('counter,generation,head_hash,head_seq,state_digest,ts,v');
  expect(fields).toMatchObject({ counter: 2, head_seq: 2, head_hash: rowsIn(app.journal)[1].this_hash, v: 1 });
  expect(verify('sha256', Buffer.from(JSON.stringify(fields)), app.signer, Buffer.from(sig, 'base64'))).toBe(true);
  expect(statSync(app.checkpointFile).ino).not.toBe(ino);
});

test.each([
  [{ keys: { a: 'x' } }, 1],
  [{ sshHosts: {} }, 1],
  [{ upstreams: { github: { tools: [] } } }, 1],
  [{ allowlist: 'node' }, 1],
  [{ sessionApproval: false }, 1],
  [{ perCall: true }, 1],
  [{ faults: { bypass: true }, person: 'away', cardLifetimeMs: 1, sshHosts: { ssh: { greeting: 'Hi' } } }, 0],
])('%j raises the generation by %d, at the next unlock if the vault is locked', (change, rise) => {
  const [open, locked] = [unlockedEngine(), unlockedEngine()];
  open.set(change);
  expect(open.checkpoint()).toMatchObject({ counter: 1 + rise, generation: 1 + rise });
  locked.step('lock');
  locked.set(change);
  expect(locked.checkpoint()).toMatchObject({ counter: 2, generation: 1 });
  locked.restart();
  locked.step('unlock');
  expect(locked.checkpoint()).toMatchObject({ counter: 3, generation: 1 + rise });
});

test('a lock by timeout writes no checkpoint, and its row is late', async () => {
  const app = unlockedEngine({ timeoutRowMs: 10 });
  expect(app.step('timeout')).toMatchObject({ vault: 'locked', rows: 1 });
  await expect.poll(() => app.engine.truth.rows).toBe(2);
  expect(app.checkpoint().counter).toBe(1);
});

test.each([
  ['replaced', (file) => [copyFileSync(file, `${file}.copy`), renameSync(`${file}.copy`, file)]],
  ['cut', (file) => truncateSync(file, 0)],
  ['added to', (file) => appendFileSync(file, '\n')],
  ['hard-linked', (file) => linkSync(file, `${file}.link`)],
  ['made readable', (file) => chmodSync(file, 0o644)],
  ['deleted', (file) => rmSync(file)],
])('a journal that is %s takes no more rows, which blocks actions but not denials', async (_, meddle) => {
  const app = unlockedEngine();
  meddle(app.journal);
  expect(await app.outcome()).toMatch(/^UNAVAILABLE \S+ rows=0 ran=0/);
  expect(await app.outcome('health_probe')).toMatch(/^UNKNOWN_TOOL \S+ rows=0/);
  app.set({ integrityChecks: false });
  expect(await app.outcome()).toMatch(/^ok \S+ rows=2/);
});

test.each([
  ['a foreign signature', ({ journal }) => editRows(journal, (rows) => rows.with(0, { ...rows[0], sig: rows[1].sig }))],
  ['a journal cut below the checkpoint', ({ journal }) => editRows(journal, (rows) => rows.slice(0, -1))],
  ['no checkpoint', ({ checkpointFile }) => rmSync(checkpointFile)],
  [
    'a forged checkpoint',
    ({ checkpointFile }) => editFile(checkpointFile, (text) => text.replace('"counter":', '"counter":1')),
  ],
  ['a checkpoint that others can read', ({ checkpointFile }) => chmodSync(checkpointFile, 0o644)],
  ['an old checkpoint', ({ checkpointFile }, old) => writeFileSync(checkpointFile, old)],
])('%s passes the start, and quarantines at unlock until a person accepts', (_, damage) => {
  const app = unlockedEngine();
  const old = readFileSync(app.checkpointFile);
  app.step('lock', 'unlock', 'lock');
  damage(app, old);
  app.restart();
  const { rows } = app.engine.truth;
  expect([app.engine.listens, app.step('unlock')]).toMatchObject([true, { vault: 'quarantined', rows }]);
  expect(app.step('accept')).toMatchObject({ vault: 'ready', rows: rows + 1 });
  expect(app.checkpoint()).toMatchObject({ counter: 5, head_seq: rows + 1 });
});

test.each([
  ['home', 0o755],
  ['journal', 0o644],
])('with its %s open to others, the app starts with no socket', (path, mode) => {
  const app = startEngine();
  chmodSync(app[path], mode);
  app.restart();
  expect(app.engine.listens).toBe(false);
});

test('on a large journal the checkpoint lags, and over an unreadable end it names row 0', () => {
  const app = unlockedEngine();
  app.set({ checkpointLagMs: 3000 });
  expect(app.step('lock')).toMatchObject({ vault: 'locked', counter: 1 });
  appendFileSync(app.journal, 'junk\n');
  app.nowMs += 3000;
  app.engine.tick();
  expect(app.checkpoint()).toMatchObject({ counter: 2, head_seq: 0 });
});

test('a signature that is changed after one unlock is found at the next', () => {
  const app = startEngine();
  app.engine.record(2);
  app.step('unlock', 'lock');
  editRows(app.journal, (rows) => rows.with(0, { ...rows[0], sig: rows[1].sig }));
  expect(app.step('unlock').vault).toBe('quarantined');
});

test.each(['{"prev_hash":', '\n', 'junk\n'])('a journal that ends in %j is moved aside at start', (tail) => {
  const app = unlockedEngine();
  app.step('lock');
  appendFileSync(app.journal, tail);
  app.restart();
  expect([app.engine.listens, statSync(app.journal).size, app.step('unlock').vault]).toEqual([true, 0, 'quarantined']);
  expect(readdirSync(app.home).filter((name) => name.startsWith('audit.corrupt-'))).toHaveLength(1);
});

test('the app signs a change with no call, has no socket after an edit, and keeps its key through a reset', async () => {
  const { gateway, check } = await startWorld();
  const checkpoint = () => JSON.parse(readFileSync(gateway.checkpoint, 'utf8'));
  await gateway.vault('unlock', 'lock', 'unlock');
  gateway.set({ perCall: true });
  await expect.poll(checkpoint).toMatchObject({ counter: 4, generation: 2 });
  gateway.tamper();
  await gateway.kill();
  await gateway.start();
  expect((await check()).report).toMatchObject({ app: 'ready', mcp: 'unavailable' });

  const key = readFileSync(`${gateway.home}/../signer.pem`, 'utf8');
  await gateway.resetVault();
  expect([checkpoint().counter, readFileSync(`${gateway.home}/../signer.pem`, 'utf8')]).toEqual([4, key]);
  expect([(await gateway.vault('unlock')).vault, checkpoint().counter]).toEqual(['ready', 1]);
});
