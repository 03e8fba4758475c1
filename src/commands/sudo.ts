import type { Command } from 'commander';
import { UsageError } from '../model/errors.ts';

/** These write nothing to the user's config, state folder or LaunchAgents. */
const SAFE_COMMANDS = ['assets', 'canary', 'demo', 'evidence', 'history', 'status'];

/** On macOS `sudo` keeps HOME, so root would leave files there that the user cannot open. A real root login is fine. */
export function refuseSudo(command: Command): void {
  const sudo = process.getuid?.() === 0 && (process.env.SUDO_UID ?? '0') !== '0';
  const name = (command.parent?.parent ? command.parent : command).name();
  const flags = command.opts();
  if (sudo && !SAFE_COMMANDS.includes(name) && !flags['config.check'] && !flags.dryRun)
    throw new UsageError(`run ${name} without sudo, as the user who runs the gateway: root would own what it writes`);
}
