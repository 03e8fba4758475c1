import { reviewNeeded } from '../../assess/conditions.ts';
import { CHECKS, type CheckName, isCredentialed, REGISTRY } from '../../checks/registry.ts';
import type { Canary } from '../../config/load.ts';
import { gatewayEnvironment } from '../../gateway/install.ts';
import { askSecondOpinion } from '../../gateway/journal/second-opinion.ts';
import { type Report, resultsIn, stateIn } from '../../model/report.ts';
import { CHANNELS, isUnlocked } from '../../model/states.ts';
import type { Context } from '../../runner/context.ts';
import { type Diagnosis, fromResult } from './diagnosis.ts';

function diagnoseIncidents({ incidents }: Report, hasRecord: boolean): Diagnosis {
  const name = 'incidents';
  const fix = 'Review them with `agent-gateway-exporter accept`.';
  if (incidents.length > 0) return { name, status: 'failed', detail: `open: ${incidents.join(', ')}`, fix };
  if (!hasRecord) return { name, status: 'skipped', detail: 'they are kept in the state folder, which cannot be used' };
  return { name, status: 'ok', detail: 'none is open' };
}

/** Without `hasRecord`, the lane ran on an empty state folder, which knows nothing of the past. */
export function diagnoseLane(report: Report, hasRecord: boolean): Diagnosis[] {
  const diagnose = (check: CheckName): Diagnosis[] => {
    const [result] = resultsIn(report, check);
    if (check === 'mcp') {
      const shookHands = ['catalog', 'unlisted', 'empty_catalog'].includes(result?.cause ?? '');
      return shookHands
        ? [{ name: 'handshake', status: 'ok', detail: '`sp mcp` answers' }, fromResult('catalog', result)]
        : [fromResult('handshake', result), fromResult('catalog', undefined)];
    }
    // What merely follows from another failure is no fault of its own.
    const found = fromResult(
      check === 'audit' ? 'journal' : check,
      result?.cause === 'unreachable' ? undefined : result,
    );
    if (check !== 'audit' || found.status !== 'ok' || hasRecord)
      return [{ ...found, alias: result?.missing_upstreams?.join(', ') }];
    const detail = 'the journal is sound in itself, but could not be compared with what was seen before';
    return [{ ...found, status: 'warning', detail, fix: 'Mend the state folder.' }];
  };
  return [...CHECKS.filter((check) => !isCredentialed(check)).flatMap(diagnose), diagnoseIncidents(report, hasRecord)];
}

export async function diagnoseAuditVerify({ config, signal }: Context): Promise<Diagnosis> {
  const name = 'sp_audit_verify';
  const { sp, home } = config.gateway;
  const limits = { timeoutMs: config.audit.timeout_seconds * 1000, signal, env: gatewayEnvironment(home) };
  const opinion = await askSecondOpinion([sp, 'audit', 'verify'], limits);
  if (opinion === 'passed')
    return { name, status: 'ok', detail: '`sp audit verify` exists, and can serve as checks.audit.command' };
  if (opinion === 'failed')
    return {
      name,
      status: 'warning',
      detail: '`sp audit verify` exits with an error',
      fix: 'Run it yourself to see why.',
    };
  if (opinion !== 'usage_text') return { name, status: 'skipped', detail: '`sp audit verify` could not be tried' };
  const detail =
    '`sp audit verify` does not exist: it prints usage and exits 0, so the exporter verifies the journal itself';
  if (config.audit.command?.join(' ') !== `${sp} audit verify`) return { name, status: 'ok', detail };
  return { name, status: 'warning', detail, fix: 'Remove checks.audit.command, which proves nothing.' };
}

export async function diagnoseAliases({ config, gateway, store }: Context, report: Report): Promise<Diagnosis[]> {
  const catalog = isUnlocked(stateIn(report, 'vault')) ? await gateway.catalog() : undefined;
  const diagnose = (canary: Canary): Omit<Diagnosis, 'name'> => {
    if (reviewNeeded(canary, config, store.read())) {
      const fix = 'If you meant that, run `agent-gateway-exporter accept`.';
      return { status: 'failed', detail: 'the target is not the one that was pinned', fix };
    }
    if (catalog?.kind !== 'catalog') return { status: 'skipped', detail: 'only an unlocked vault names its hosts' };
    return (
      REGISTRY[canary.channel].missingFrom?.(catalog, canary) ?? {
        status: 'ok',
        detail: 'the gateway knows this target',
      }
    );
  };
  return CHANNELS.flatMap((channel): Diagnosis[] => {
    const name = `${channel}_alias`;
    const own = config.canaries.filter((canary) => canary.channel === channel);
    if (own.length === 0) return [{ name, status: 'skipped', detail: 'this canary is not configured' }];
    return own.map((canary) => ({ name, alias: canary.target_alias, ...diagnose(canary) }));
  });
}
