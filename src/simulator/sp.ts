// The stand-in for `sp`: MCP on stdio, one blocking request at a time.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import type { Result } from './result.ts';
import { type Faults, readSettings } from './settings.ts';
import { ask } from './socket.ts';

interface Message {
  id?: number | string;
  method: string;
  params?: { name?: string; arguments?: Record<string, unknown> };
}

const [folder = '', ...args] = process.argv.slice(2);
const home = process.env.SALLYPORT_HOME ?? '';
/** How long the real shim can block, deaf to cancellation and to the end of its input. */
const BLOCK_MS = 16 * 60_000;

async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

const send = (message: object) => print(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const content = (text: string, isError: boolean) => ({ content: [{ type: 'text', text }], isError });

async function callTool({ params }: Message): Promise<object> {
  const answer = await ask(home, {
    type: 'invoke',
    tool: params?.name ?? '',
    args: params?.arguments ?? {},
    caller: process.ppid,
  });
  if (answer === 'not_running')
    return content("Sallyport isn't running (no control socket). Open the Sallyport app.", true);
  if (answer === 'no_response') return content('no response from Sallyport', true);
  return content(JSON.stringify(answer.reply), !(answer.reply as Result).ok);
}

async function respond(message: Message): Promise<object> {
  if (message.method === 'initialize') {
    return {
      result: {
        protocolVersion: '2024-11-05',
        capabilities: { tools: {} },
        serverInfo: { name: 'sallyport', version: '1.0' },
      },
    };
  }
  if (message.method === 'tools/call') return { result: await callTool(message) };
  if (message.method !== 'tools/list') return { error: { code: -32601, message: 'no such method' } };
  const answer = await ask(home, { type: 'list' });
  return { result: { tools: typeof answer === 'string' ? [] : answer.reply } };
}

/** Tells whether the fault has taken the place of a reply. */
async function misbehave({ shim, noise = 'noise' }: Faults, message: Message): Promise<boolean> {
  if (!shim || (message.method === 'initialize') !== (shim === 'no_handshake')) return false;
  if (shim.endsWith('_on_action') && !message.params?.name?.includes('.')) return false;
  if (shim.startsWith('crash')) process.exit(1);
  while (shim === 'flood') await print(noise.repeat(10_000));
  while (shim === 'chatter') await send({ method: 'notifications/message', params: { level: 'info', data: noise } });
  if (shim === 'garbage') await print(`${noise}\n`);
  else if (shim === 'rpc_error') await send({ id: message.id, error: { code: -32000, message: noise, data: noise } });
  else await delay(BLOCK_MS);
  return true;
}

if (args[0] === 'mcp') {
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line) as Message;
    if (message.id === undefined) continue;
    const { faults } = readSettings(folder);
    if (faults.noise) process.stderr.write(`${faults.noise}\n`);
    if (!(await misbehave(faults, message))) await send({ id: message.id, ...(await respond(message)) });
  }
} else if (args[0] === 'version') {
  await print('sp (Sallyport) 1.0\n');
} else {
  // With exit 0, as the real one does for `audit verify` and all else that it lacks.
  process.stderr.write('usage: sp mcp | sp version (simulated)\n');
}
