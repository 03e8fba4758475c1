import { expect, test } from 'vitest';
import { describeFault } from '../../src/model/errors.ts';
import { BIN, run } from '../support/system.ts';

const LOOKS_LIKE_A_FRAME = 'planted\n    at planted (file:///planted.js:1:1)';

test('an internal fault exits 70 with readable frames, and without its message', async () => {
  const sabotage = `process.stdout.write = () => { throw new TypeError(${JSON.stringify(LOOKS_LIKE_A_FRAME)}); }`;
  const preload = `data:text/javascript,${encodeURIComponent(`eval(atob('${btoa(sabotage)}'))`)}`;
  const { code, stderr } = await run(process.execPath, ['--import', preload, BIN, 'assets']);
  expect(code).toBe(70);
  expect(stderr).toMatch(/^error: internal fault \(TypeError, UNKNOWN\); please report it\n( {4}at .*\n)+$/);
  expect(stderr).toMatch(/at (Module\.)?assets \(.*dist/);
  expect(stderr).not.toContain('planted');
});

function caught(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
}

test.each([
  ['no message', () => new Error()],
  ["one of Node's own", () => caught(() => Buffer.from('', LOOKS_LIKE_A_FRAME))],
  ['a cause', () => new Error('a', { cause: new Error(LOOKS_LIKE_A_FRAME) })],
  [
    'an appended stack',
    () => Object.assign(new Error('a'), { stack: `${new Error('a').stack}\n${LOOKS_LIKE_A_FRAME}` }),
  ],
])('an error with %s gives its frames alone', (_, make) => {
  const { frames } = describeFault(make());
  expect(frames).toContain('fault.test.ts');
  expect(frames).not.toContain('planted');
});

test('nothing leaks from a thrown string, or from an error whose message was changed', () => {
  const changed = new Error(LOOKS_LIKE_A_FRAME);
  void changed.stack;
  changed.message = 'other';
  expect(JSON.stringify([LOOKS_LIKE_A_FRAME, changed].map(describeFault))).not.toContain('planted');
});
