import { randomBytes } from 'node:crypto';
import { bareEnvironment } from '../platform/command.ts';
import { readCatalog } from './catalog.ts';
import { gatewayEnvironment } from './install.ts';
import { fenceTest, readHttpOutput, readSshOutput, readToolOutput } from './outputs.ts';
import { listTools } from './pages.ts';
import { readReply } from './reply.ts';
import { Shim, type ShimOptions } from './shim.ts';
import type { Gateway, Reply, TransportFaults } from './types.ts';

/** A name without a dot can never be routed to an upstream server, so it is refused before any approval card. */
const PROBE_TOOL = 'health_probe';

export interface GatewayOptions extends Omit<ShimOptions, 'env'> {
  home: string;
  timeoutMs: number;
}

export function createGateway(options: GatewayOptions): Gateway {
  const shim = new Shim({ ...options, env: { ...bareEnvironment(), ...gatewayEnvironment(options.home) } });

  async function call<Output, C extends keyof TransportFaults>(
    channel: C,
    name: string,
    args: Record<string, unknown>,
    timeoutMs: number,
    readOutput: (output: Record<string, unknown>) => Output,
  ): Promise<Reply<Output, TransportFaults[C]>> {
    const answer = await shim.request({ method: 'tools/call', params: { name, arguments: args } }, timeoutMs);
    return answer.kind === 'silent' ? answer : readReply(answer.result, channel, readOutput);
  }

  return {
    async catalog() {
      const answer = await listTools(shim, options.timeoutMs);
      return answer.kind === 'silent' ? answer : readCatalog(answer.result);
    },
    probe: () => call('tool', PROBE_TOOL, {}, options.timeoutMs, () => undefined),
    http(action, runId, timeoutMs) {
      const headers = { 'X-Agent-Gateway-Run': runId, ...(action.keyless && { 'X-Agent-Gateway-Probe': 'anonymous' }) };
      const args = { method: 'POST', url: action.url, headers };
      return call('http', 'http.request', args, timeoutMs, (output) => readHttpOutput(output, action));
    },
    ssh(action, timeoutMs) {
      const { command, proof } = fenceTest(randomBytes(8).toString('hex'));
      const args = { host: action.target_alias, cmd: command, timeout_s: Math.ceil(action.timeout_seconds) };
      return call('ssh', 'ssh.exec', args, timeoutMs, (output) => readSshOutput(output, action, proof));
    },
    tool: (action, timeoutMs) =>
      call('tool', `${action.target_alias.toLowerCase()}.${action.tool}`, action.arguments, timeoutMs, readToolOutput),
    reset: () => shim.reset(),
  };
}
