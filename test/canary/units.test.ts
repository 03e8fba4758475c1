import { copyFileSync, readFileSync, symlinkSync } from 'node:fs';
import { get } from 'node:https';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, freePort, ROOT, start, tempDir } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { secretFile } from './support.ts';

test("the HTTP unit's command line serves TLS from the credentials that the unit loads", async () => {
  const unit = readFileSync(join(ROOT, 'deploy/canary/agent-gateway-canary.service'), 'utf8').replaceAll('\\\n', ' ');
  const [dir, port, tls] = [tempDir(), await freePort(), makeCertificate()];
  const sources = { secret: secretFile('a-secret-for-the-unit'), 'cert.pem': tls.certFile, 'key.pem': tls.keyFile };
  for (const [, name, file] of unit.matchAll(/^LoadCredential=(.+):.*\/(.+)$/gm))
    copyFileSync(sources[file], join(dir, name));
  symlinkSync(BIN, join(dir, 'agent-gateway-exporter'));
  const command = unit.match(/^ExecStart=(.*)$/m)[1].replace('0.0.0.0:8443', `127.0.0.1:${port}`);
  expect(command).toContain(`--listen-address=127.0.0.1:${port}`);

  const env = { CREDENTIALS_DIRECTORY: dir, PATH: `${dir}:${dirname(process.execPath)}` };
  const service = start('/bin/sh', ['-c', `exec ${command}`], { env });
  await expect.poll(() => service.stderr).toContain('listening');
  const options = { method: 'POST', ca: tls.ca, headers: { authorization: 'Bearer a-secret-for-the-unit' } };
  const reply = await new Promise((resolve, reject) => {
    get(`https://127.0.0.1:${port}/agent-gateway-canary`, options, resolve).on('error', reject);
  });
  expect(reply.resume().statusCode).toBe(200);
});
