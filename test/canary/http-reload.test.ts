import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateSecret, openSecrets } from '../../src/canary/secrets.ts';
import { cli, tempDir } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { bearer, post, rsaKey, secretFile, startHttpCanary } from './support.ts';

const [A, B, C] = [generateSecret(), generateSecret(), generateSecret()];

test('secrets are replaced, kept when spoiled, revoked and restored with no restart', async () => {
  const [one, two] = [secretFile(A, 'laptop-1'), secretFile(B, 'laptop-2')];
  const canary = await startHttpCanary([`--secret-file=${one}`, `--secret-file=${two}`]);
  const statuses = () => Promise.all([A, B, C].map(async (key) => (await post(canary.url, bearer(key))).status));
  const { request_id } = await post(canary.url, bearer(B));
  await expect.poll(canary.requests).toMatchObject([{ client: 'laptop-2', request_id }]);

  writeFileSync(one, C);
  await expect.poll(statuses).toEqual([401, 200, 200]);

  // One file's fault must not hold up another's revocation.
  writeFileSync(one, `${A} ${A}`);
  rmSync(two);
  await expect
    .poll(canary.warnings)
    .toEqual(
      expect.arrayContaining([
        expect.stringMatching(/laptop-1 must hold the secret alone.*keeping its old secret$/),
        'the secret file laptop-2 is gone, so its secret is revoked',
      ]),
    );
  expect(await statuses()).toEqual([401, 401, 200]);

  writeFileSync(two, B);
  await expect.poll(statuses).toEqual([401, 200, 200]);
  const spoiled = () => canary.warnings().filter((warning) => warning.includes('laptop-1'));
  const said = spoiled().length;
  canary.child.kill('SIGHUP');
  await expect.poll(spoiled).toHaveLength(said + 1);
  const { code, stderr } = await canary.stop();
  expect(code).toBe(0);
  for (const secret of [A, B, C]) expect(stderr).not.toContain(secret);
});

test('a renewed certificate is served once its key is there too', async () => {
  const [old, renewed] = [makeCertificate(), makeCertificate()];
  const flags = [`--secret-file=${secretFile(A)}`, `--tls-cert=${old.certFile}`, `--tls-key=${old.keyFile}`];
  const canary = await startHttpCanary(flags);
  const status = async ({ ca }) => (await post(canary.url, bearer(A), ca)).status;
  writeFileSync(old.certFile, renewed.cert);
  writeFileSync(old.keyFile, rsaKey());
  await expect.poll(() => canary.warnings().at(-1)).toMatch(/does not belong.*keeping the old certificate$/);
  expect(await status(old)).toBe(200);
  rmSync(old.keyFile);
  await expect.poll(() => canary.warnings().at(-1)).toMatch(/--tls-key cannot be read.*keeping the old certificate$/);
  writeFileSync(old.keyFile, renewed.key);
  await expect.poll(() => status(renewed)).toBe(200);
});

test('a secret generated for basic authentication works as the gateway sends it', async () => {
  const file = join(tempDir(), 'secret');
  await cli(['canary', 'http', '--generate-secret', '--basic', `--secret-file=${file}`]);
  const value = readFileSync(file, 'utf8').trim();
  const canary = await startHttpCanary(['--basic', `--secret-file=${file}`]);
  expect(value).toMatch(/^canary:canary_/);
  expect(await post(canary.url, { authorization: `Basic ${btoa(value)}` })).toMatchObject({ status: 200 });
});

test('a folder admits its files, but no backup, and its removal revokes them all', () => {
  const secretDir = tempDir();
  const files = { one: A, copy: A, 'one~': B, '.one.swp': B, notes: 'two words' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(secretDir, name), text);
  execFileSync('mkfifo', [join(secretDir, 'pipe')]);
  const { secrets, reload } = openSecrets({ secretDir }, {});
  expect(reload().warnings).toEqual([
    expect.stringMatching(/notes must hold.*admits nobody/),
    expect.stringContaining('pipe must be a regular file'),
    'one has the same secret as copy, and is logged as copy',
  ]);
  rmSync(join(secretDir, 'copy'));
  expect([reload().changed, [...secrets]]).toEqual([true, [['one', A]]]);
  rmSync(secretDir, { recursive: true });
  expect(reload().warnings).toContain('there is no secret, so every request is refused');
  expect(secrets.size).toBe(0);
});
