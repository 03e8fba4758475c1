import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'plist';
import { expect, test } from 'vitest';
import { diagnoseAppVersion, diagnoseCheckpoint, diagnoseSocket } from '../../src/commands/doctor/machine.ts';
import { CheckpointFile } from '../../src/gateway/journal/checkpoint.ts';
import { startEngine } from '../simulator/engine.ts';
import { tempDir } from '../support/system.ts';

test.each([
  ['0.8.9', 'failed', 'version 0.8.9,'],
  ['0.8.14', 'failed', 'too old'],
  ['0.8.15', 'ok', 'version 0.8.15'],
  ['0.10', 'ok', 'version 0.10'],
  ['any text', 'skipped', 'not inside an app'],
])('an app of version %s, found through a link to its sp, is %s', (version, status, words) => {
  const folder = tempDir();
  mkdirSync(join(folder, 'Contents/MacOS'), { recursive: true });
  writeFileSync(join(folder, 'Contents/MacOS/sp'), '');
  writeFileSync(join(folder, 'Contents/Info.plist'), build({ CFBundleShortVersionString: version }));
  symlinkSync('Contents/MacOS/sp', join(folder, 'sp'));
  expect(diagnoseAppVersion({ gateway: { sp: join(folder, 'sp') } })).toMatchObject({
    status,
    detail: expect.stringContaining(words),
  });
});

test('doctor says whether there is a checkpoint', async () => {
  const app = startEngine();
  const diagnose = (checkpoint) =>
    diagnoseCheckpoint({ gateway: { checkpoint } }, new CheckpointFile(checkpoint, new AbortController().signal));
  expect(await diagnose(app.checkpointFile)).toMatchObject({ status: 'warning', where: app.checkpointFile });
  app.step('unlock');
  expect([await diagnose(app.checkpointFile), await diagnose(false)]).toMatchObject([
    { status: 'ok' },
    { status: 'skipped' },
  ]);
});

test("doctor fails a gateway's home that is open to others", () => {
  const home = tempDir();
  writeFileSync(join(home, 'sallyport.sock'), '');
  expect(diagnoseSocket({ gateway: { home } }).status).toBe('ok');
  chmodSync(home, 0o755);
  expect(diagnoseSocket({ gateway: { home } })).toMatchObject({ status: 'failed', where: home });
});
