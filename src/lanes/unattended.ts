import type { Progress } from '../audit/pass.ts';
import type { Report } from '../model/report.ts';
import { CANARIES } from '../model/states.ts';
import type { Context } from './context.ts';
import { Run } from './run.ts';
import { checkApp } from './steps/app.ts';
import { checkAudit } from './steps/audit.ts';
import { concludeEvents } from './steps/call.ts';
import { checkMcp } from './steps/mcp.ts';
import { checkVault, sendable } from './steps/vault.ts';

export function skipCanaries({ config }: Context, run: Run): void {
  for (const canary of CANARIES)
    run.conclude(canary, { cause: config.canaries[canary] ? 'other_lane' : 'not_configured' });
}

/** The app, the MCP path and the vault, measured again if the host slept meanwhile. Returns the run that counts. */
export async function checkGateway(context: Context, begin: () => Run): Promise<{ run: Run; catalog?: string }> {
  for (;;) {
    await context.clock.readWithPower();
    const run = begin();
    await checkApp(context, run);
    const catalog = await checkMcp(context, run);
    if (catalog) await checkVault(context, run, sendable(context));
    else run.conclude('vault', { cause: 'unreachable' });
    if (!run.slept || run.records.vault?.severity_class === 'security') return { run, catalog: catalog?.digest };
    context.gateway.reset();
  }
}

/** The unattended lane, once and in full. The resident exporter rations the same steps. */
export async function runUnattended(context: Context, onProgress?: Progress): Promise<Report> {
  const { run } = await checkGateway(context, () => new Run(context, 'unattended'));
  skipCanaries(context, run);
  concludeEvents(run);
  // Published now as well, because a first pass over a long journal takes minutes.
  run.publish();
  await checkAudit(context, run, onProgress);
  return run.publish();
}
