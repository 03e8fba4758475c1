import { hash } from 'node:crypto';
import * as z from 'zod';
import { receiptDigest } from '../model/result.ts';
import { parseJson } from './reply.ts';
import type { HttpAction, HttpOutput, Receipt, SshAction, SshOutput, ToolOutput } from './types.ts';

function toReceipt(id: string): Receipt {
  const digits = id.replaceAll('-', '');
  return { shown: digits.length > 16 ? digits.slice(-8) : id, digest: receiptDigest(id) };
}

const opaqueId = z
  .string()
  .regex(/^[0-9a-fA-F-]{6,36}$/)
  .transform(toReceipt);
const passed = z.object({ check: z.string(), result: z.literal('ok') });
const refusal = z.object({ check: z.string(), result: z.literal('refused') });
const httpBody = passed.extend({ request_id: opaqueId });
const sshBody = passed.extend({ receipt: opaqueId, fence: z.enum(['closed', 'unknown']).optional() });
const status = z.int().min(100).max(599);
const exitCode = z.int().min(-1).max(255);

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function compareUrl(output: Record<string, unknown>, url: string): HttpOutput['finalUrl'] {
  const finalUrl = textOf(output.final_url);
  if (output.cross_host_redirect_refused === true) return 'other';
  if (!URL.canParse(finalUrl)) return 'absent';
  return new URL(finalUrl).href === url ? 'same' : 'other';
}

export function readHttpOutput(output: Record<string, unknown>, action: HttpAction): HttpOutput {
  // Headers never come back. A body that is not JSON arrives as `body`, and so fails here.
  const body = httpBody.safeParse(output.json).data;
  return {
    status: status.safeParse(output.status).data,
    finalUrl: compareUrl(output, action.url),
    ...(refusal.safeParse(output.json).data?.check === action.expected_check && { saysRefused: true }),
    requestId: body?.check === action.expected_check ? body.request_id : undefined,
  };
}

/** A command whose output differs from its text, so that a server that only echoes it is not taken to have run it. */
export function fenceTest(nonce: string): { command: string; proof: string } {
  return { command: `echo agent-gateway-"unfenced"-${nonce}`, proof: `agent-gateway-unfenced-${nonce}` };
}

/** A greeting or an `sshrc` may print before the forced command does, so the last reply counts. */
function findSshReply(stdout: string): z.infer<typeof sshBody> | undefined {
  const candidates = [...(stdout.match(/\{[^{}]*\}/g) ?? []), stdout.trimEnd().split('\n').at(-1) ?? '', stdout];
  return candidates
    .filter((text) => text.includes('"receipt"'))
    .slice(-3)
    .map((text) => sshBody.safeParse(parseJson(text)).data)
    .findLast(Boolean);
}

export function readSshOutput(output: Record<string, unknown>, action: SshAction, proof: string): SshOutput {
  const stdout = textOf(output.stdout);
  const body = findSshReply(stdout);
  const attested = body?.fence === 'closed' ? 'closed' : 'not_attested';
  return {
    commandRan: stdout.includes(proof) || textOf(output.stderr).includes(proof),
    // An open fence counts even in a reply that is otherwise wrong.
    fence: /"fence"\s*:\s*"open"/.test(stdout) ? 'open' : attested,
    // The gateway leaves out empty fields.
    exitCode: exitCode.safeParse(output.exit_code ?? 0).data,
    receipt: body?.check === action.expected_check ? body.receipt : undefined,
    peer: hash('sha256', JSON.stringify([textOf(output.host), textOf(output.host_key_fingerprint)])),
  };
}

export function readToolOutput(output: Record<string, unknown>): ToolOutput {
  if (output.isError) return 'error';
  return Array.isArray(output.content) ? 'result' : 'other';
}
