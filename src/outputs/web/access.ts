import { hash } from 'node:crypto';
import { isIP } from 'node:net';
import { compare } from 'bcryptjs';
import type { FastifyRequest } from 'fastify';
import { type Address, isLoopback } from '../../config/address.ts';
import type { WebConfig } from '../../config/web.ts';
import { UsageError } from '../../model/errors.ts';
import { inTurn } from './limits.ts';

/** This machine, and what Docker, Podman and Lima call it. No one can register these names. */
const LOCAL_NAMES = ['localhost', 'host.docker.internal', 'host.containers.internal', 'host.lima.internal'];

export function requireAuthentication(address: Address, web: WebConfig | undefined, waived: boolean): void {
  if (isLoopback(address.host) || waived || web?.users.size || web?.tls?.requestCert) return;
  throw new UsageError(
    `${address.host} is not a loopback address, so the network could see when the vault is unlocked; ` +
      'set basic_auth_users in --web.config.file, or pass --web.allow-unauthenticated',
  );
}

function nameIn(host: string): string {
  return host
    .toLowerCase()
    .replace(/\.?(:\d*)?$/, '')
    .replace(/^\[(.*)\]$/, '$1');
}

export function parseAllowedHost(text: string): string {
  if (/^[\w-]+(\.[\w-]+)*\.?(:\d+)?$/.test(text)) return nameIn(text);
  throw new UsageError('--web.allowed-host must be one whole name, such as status.example.com; repeat it for more');
}

/** A web page can point a name of its own at 127.0.0.1 and then read the reply. It cannot do that with these. */
export function isAllowedHost(header: string | undefined, allowed: string[]): boolean {
  if (header === undefined) return true;
  const name = nameIn(header);
  return isIP(name) !== 0 || LOCAL_NAMES.includes(name) || allowed.includes(name);
}

/** bcrypt is slow by design, so each user's right password is remembered, as a digest, and checked only once. */
export function createPasswordCheck(users: () => Map<string, string>) {
  const admitted = new Map<string, string>();
  return async (user: string, password: string, request: FastifyRequest): Promise<void> => {
    const expected = users().get(user);
    // With the bcrypt hash in it, the digest outlives a reload exactly as long as that user's password does.
    const digest = hash('sha256', JSON.stringify([password, expected]));
    const isAdmitted = () => admitted.get(user) === digest;
    if (isAdmitted()) return;
    // An unknown user costs as much as a known one, so that timing does not list the users.
    const [anyHash = ''] = users().values();
    const matches = await inTurn(request, () => isAdmitted() || compare(password, expected ?? anyHash));
    if (!matches || expected === undefined) throw new Error('wrong user or password');
    admitted.set(user, digest);
  };
}
