import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { describeError, UsageError } from '../../model/errors.ts';
import { type AgentCommand, agentEnvironment, BARE_PATH, plistFile, renderPlist } from './agent.ts';
import { findJob, loadJob, unloadJob } from './launchctl.ts';
import { isShortLived, stableNode, stablePath } from './stable-path.ts';

const CHECK_TIMEOUT_MS = 30_000;

/** This very program, with `args`, as launchd should run it. */
export function agentCommand(entry: string, args: string[]): AgentCommand {
  const command = { node: stableNode(process.execPath, process.env.PATH), entry: stablePath(entry), args };
  if (isShortLived(command.entry)) {
    throw new UsageError('this copy is in a temporary folder; install the package globally, then run service install');
  }
  return command;
}

/** Has the command check its config in launchd's bare environment, so that a fault shows now and not in a log. */
function checkConfigAsAgent({ node, entry, args }: AgentCommand): void {
  const { status, stderr, error } = spawnSync(node, [entry, ...args, '--config.check'], {
    cwd: '/',
    env: { HOME: homedir(), PATH: BARE_PATH, ...agentEnvironment() },
    encoding: 'utf8',
    timeout: CHECK_TIMEOUT_MS,
  });
  if (status === 0) return;
  const reason = error ? describeError(error) : (/^error: (.*)/m.exec(stderr)?.[1] ?? `exit code ${status}`);
  throw new UsageError(`serve would not start, so nothing was changed: ${reason}`);
}

/** Writes the plist and starts the agent. One that already runs is restarted, which also picks up an upgrade. */
export async function installService(command: AgentCommand): Promise<void> {
  const plist = renderPlist(command);
  const job = findJob();
  checkConfigAsAgent(command);
  try {
    mkdirSync(dirname(plistFile()), { recursive: true });
    // launchd ignores a plist that others can write.
    writeFileSync(`${plistFile()}.new`, plist, { mode: 0o644 });
    renameSync(`${plistFile()}.new`, plistFile());
  } catch (error) {
    throw new UsageError(`cannot write ${plistFile()}: ${describeError(error)}`);
  }
  if (job.state !== 'unloaded') unloadJob();
  await loadJob(plistFile());
}

/** Stops the agent and removes its plist. The config, the state folder and the log stay. */
export function uninstallService(): 'removed' | 'absent' {
  const loaded = findJob().state !== 'unloaded';
  if (!loaded && !existsSync(plistFile())) return 'absent';
  if (loaded) unloadJob();
  try {
    rmSync(plistFile(), { force: true });
  } catch (error) {
    throw new UsageError(`cannot remove ${plistFile()}: ${describeError(error)}`);
  }
  return 'removed';
}
