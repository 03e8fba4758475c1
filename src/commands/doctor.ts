import { mkdtempSync, rmSync } from 'node:fs';
import { release, tmpdir } from 'node:os';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { loadConfig } from '../config/load.ts';
import { Runner } from '../runner/runner.ts';
import { diagnoseAgentAccess } from './doctor/agent.ts';
import { diagnoseCollector } from './doctor/collector.ts';
import type { Diagnosis } from './doctor/diagnosis.ts';
import { diagnoseAliases, diagnoseAuditVerify, diagnoseLane } from './doctor/gateway.ts';
import {
  diagnoseAppVersion,
  diagnoseCheckpoint,
  diagnoseService,
  diagnoseSleep,
  diagnoseSocket,
  diagnoseSp,
  diagnoseStateFolder,
} from './doctor/machine.ts';
import { diagnoseCanaryRefusals } from './doctor/network.ts';
import { diagnoseNotifiers } from './doctor/notify.ts';
import { runOnce, showProgress } from './one-shot.ts';
import { type CommonOptions, stdout } from './options.ts';
import { checkGracePeriods } from './settings.ts';

function toText({ name, status, detail, fix, where, alias }: Diagnosis): string {
  const more = status === 'failed' || status === 'warning' ? [where && `Path: ${where}`, fix && `Fix: ${fix}`] : [];
  return [`${status.padEnd(8)} ${name.padEnd(20)} ${alias ? `${alias}: ` : ''}${detail}`, ...more.filter(Boolean)].join(
    `\n${' '.repeat(30)}`,
  );
}

function toJson(diagnoses: Diagnosis[]): string {
  const about = {
    version: manifest.version,
    node: process.version,
    platform: process.platform,
    arch: process.arch,
    kernel: release().match(/^[\d.]+/)?.[0],
  };
  return JSON.stringify(
    { ...about, checks: diagnoses.map(({ name, status, detail, fix }) => ({ name, status, detail, fix })) },
    null,
    2,
  );
}

function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), `${manifest.name}-`));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function doctor(
  options: CommonOptions & { json?: boolean; probeCanary?: boolean; notify?: boolean },
): Promise<void> {
  const config = await loadConfig(options['config.file']);
  checkGracePeriods(config);
  const state = await diagnoseStateFolder(config);
  // A broken state folder must not keep the other assumptions from being tested, and a doctor starts no app.
  const trial = {
    ...config,
    state_dir: state.usable ? config.state_dir : scratchFolder(),
    gateway: { ...config.gateway, launch: false },
  };
  await runOnce(trial, async (context) => {
    const report = await new Runner(context).runToEnd({
      lane: 'unattended',
      startedBy: 'command',
      onProgress: showProgress,
    });
    const diagnoses = [
      diagnoseSp(config),
      diagnoseAppVersion(config),
      diagnoseSocket(config),
      await diagnoseCheckpoint(config, context.checkpoint),
      ...diagnoseLane(report, state.usable),
      await diagnoseAuditVerify(context),
      ...(await diagnoseAliases(context, report)),
      ...(await diagnoseCanaryRefusals(context, options.probeCanary ?? false)),
      await diagnoseSleep(context.system),
      state,
      diagnoseService(),
      ...(await diagnoseNotifiers(context, options.notify ?? false)),
      ...(await diagnoseAgentAccess(config.file)),
      await diagnoseCollector(context),
    ];
    stdout(options.json ? toJson(diagnoses) : diagnoses.map(toText).join('\n'));
    return diagnoses.some(({ status }) => status === 'failed') ? 1 : 0;
  });
}
