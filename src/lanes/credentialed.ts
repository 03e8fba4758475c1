import type { Progress } from '../audit/pass.ts';
import { canariesConcluded, type Report } from '../model/report.ts';
import { CANARIES, type Canary, isUnlocked } from '../model/states.ts';
import type { CauseOf } from '../model/verdict.ts';
import type { Context } from './context.ts';
import { configDigest } from './due.ts';
import { Run } from './run.ts';
import { configuredActions } from './steps/action.ts';
import { checkAudit } from './steps/audit.ts';
import { concludeEvents } from './steps/call.ts';
import { checkCanary } from './steps/canary.ts';
import { checkVault, unlockedCause } from './steps/vault.ts';
import { reviewNeeded } from './targets.ts';
import { checkGateway } from './unattended.ts';

export interface CredentialedOptions {
  /** A scheduled run has nobody watching it, so it raises no second card after a first that got no yes. */
  scheduled: boolean;
  traceId?: string;
  /** Called before a call that may raise an approval card. */
  onApproval(canary: Canary, waitSeconds: number): void;
  onProgress?: Progress;
}

const NO_YES = ['unanswered', 'declined', 'no_approver'];
/** These say that the vault's state may no longer be the one that was probed. */
const VAULT_MOVED = ['vault_locked', 'gateway_not_ready', 'slept', 'mcp'];

function causes(run: Run): string[] {
  return CANARIES.flatMap((canary) => run.records[canary]?.cause ?? []);
}

function reasonNotToSend(context: Context, run: Run, canary: Canary, scheduled: boolean): CauseOf<Canary> | undefined {
  const review = reviewNeeded(canary, context.config, context.store.pins.read());
  if (review) return review;
  if (run.records.vault?.outcome === 'locked') return 'vault_locked';
  if (!isUnlocked(run.records.vault?.outcome)) return 'gateway_not_ready';
  if (run.slept) return 'slept';
  return scheduled && causes(run).some((cause) => NO_YES.includes(cause)) ? 'not_asked' : undefined;
}

async function sendCanaries(context: Context, run: Run, options: CredentialedOptions): Promise<void> {
  const { approval, approval_timeout_seconds } = context.config.credentialed;
  for (const canary of CANARIES)
    if (!context.config.canaries[canary]) run.conclude(canary, { cause: 'not_configured' });
  for (const action of configuredActions(context)) {
    const { canary } = action;
    const cause = reasonNotToSend(context, run, canary, options.scheduled);
    if (cause) {
      run.conclude(canary, { cause, evidence: { target_alias: action.target.target_alias } });
      continue;
    }
    const sessionApproved = approval === 'session' && run.claims.some(({ admitted }) => admitted);
    const waitSeconds = sessionApproved ? 0 : approval_timeout_seconds;
    if (!sessionApproved) options.onApproval(canary, waitSeconds);
    await checkCanary(context, run, action, waitSeconds * 1000);
    if (VAULT_MOVED.includes(run.records[canary]?.cause ?? '')) await checkVault(context, run, []);
  }
}

/** One action to each canary, the rows that they must leave, and then the chain. */
export async function runCredentialed(context: Context, options: CredentialedOptions): Promise<Report> {
  const { run, catalog } = await checkGateway(context, () => new Run(context, 'credentialed', options.traceId));
  const wasUnlocked = isUnlocked(run.records.vault?.outcome);
  await sendCanaries(context, run, options);
  const { vault } = run.records;
  if (vault && isUnlocked(run.records.vault?.outcome) && vault.cause !== unlockedCause(context, run)) {
    run.conclude('vault', { cause: unlockedCause(context, run) });
  }
  concludeEvents(run);

  const binary = await context.binaryDigest();
  const refused = CANARIES.some((canary) => run.records[canary]?.stage === 'gateway_denied');
  const held = refused || causes(run).some((cause) => NO_YES.includes(cause));
  context.store.folder.transaction(() => {
    const concluded = canariesConcluded(run.publish()) && !held;
    const digests = { time_ms: context.system.nowMs(), config: configDigest(context.config), binary, catalog };
    if (!wasUnlocked) {
      // Nobody was asked, so the schedule may try again.
      if (options.scheduled) context.store.status.update((status) => ({ ...status, schedule_held: false }));
      return;
    }
    context.store.status.update((status) => ({
      ...status,
      unlocked_catalog: catalog,
      schedule_held: held || (options.scheduled && !concluded && isUnlocked(run.records.vault?.outcome)),
      ...(concluded && { concluded: digests, overdue_seconds: 0 }),
    }));
  });
  await checkAudit(context, run, options.onProgress);
  return run.publish();
}
