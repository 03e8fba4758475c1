import { accessSync, constants, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'plist';
import * as z from 'zod';
import type { Config } from '../../config/load.ts';
import { locate, socketPath } from '../../gateway/install.ts';
import type { CheckpointFile } from '../../gateway/journal/checkpoint.ts';
import { describeError, UsageError } from '../../model/errors.ts';
import { foreignOwner, TAKE_BACK } from '../../platform/files.ts';
import { serviceStatus } from '../../platform/launchd/status.ts';
import type { System } from '../../platform/system.ts';
import { RECORD_FILE } from '../../record/file.ts';
import { latestRow } from '../../record/rows.ts';
import { OlderServeError, openForWriting } from '../record.ts';
import type { Diagnosis } from './diagnosis.ts';

/** The longest socket path that macOS takes, in bytes. */
const MAX_SOCKET_PATH = 103;
/** The `sp` of the release before it never answers a handshake. */
const OLDEST_APP = '0.8.15';

const appInfo = z.object({ CFBundleShortVersionString: z.string().regex(/^\d{1,4}(\.\d{1,4}){1,3}$/) });

export function diagnoseSp({ gateway }: Config): Diagnosis {
  const [name, where] = ['sp', locate(gateway.sp) ?? gateway.sp];
  const fix = 'Set gateway.sp to Contents/MacOS/sp inside the app. It is not on PATH.';
  try {
    accessSync(where, constants.X_OK);
    if (statSync(where).isFile()) return { name, where, status: 'ok', detail: 'gateway.sp is a program' };
    return { name, where, status: 'failed', detail: 'gateway.sp is a folder, not a program', fix };
  } catch (error) {
    return { name, where, status: 'failed', detail: `gateway.sp cannot be run: ${describeError(error)}`, fix };
  }
}

/** `sp version` is the same in every release, so this reads the Info.plist of the app that holds `sp`. */
export function diagnoseAppVersion({ gateway }: Config): Diagnosis {
  const name = 'app_version';
  try {
    const file = join(realpathSync(locate(gateway.sp) ?? gateway.sp), '../../Info.plist');
    const version = appInfo.parse(parse(readFileSync(file, 'utf8'))).CFBundleShortVersionString;
    if (version.localeCompare(OLDEST_APP, 'en', { numeric: true }) >= 0)
      return { name, status: 'ok', detail: `the app is version ${version}` };
    const fix = `Update it to ${OLDEST_APP} or later, then quit and reopen it.`;
    return { name, status: 'failed', detail: `the app is version ${version}, which is too old`, fix };
  } catch {
    return { name, status: 'skipped', detail: 'gateway.sp is not inside an app that states its version' };
  }
}

/** Whether there is one. The journal's line says whether it is sound. */
export async function diagnoseCheckpoint({ gateway }: Config, file: CheckpointFile): Promise<Diagnosis> {
  const name = 'checkpoint';
  if (gateway.checkpoint === false) return { name, status: 'skipped', detail: 'gateway.checkpoint is false' };
  const found = await file.peek();
  if (found) return { name, status: 'ok', detail: `the gateway's checkpoint names row ${found.headSequence}` };
  return {
    name,
    where: gateway.checkpoint,
    status: 'warning',
    detail:
      'no checkpoint could be read, so a journal cut before it was witnessed, or a bypass amid busy agents, may not show',
    fix: "Unlock the vault once. If that does not help, set gateway.checkpoint to the app's integrity-anchor.json.",
  };
}

/** Only `sp` ever connects to the socket. We just look at it. */
export function diagnoseSocket({ gateway }: Config): Diagnosis {
  const [name, where] = ['socket', socketPath(gateway.home)];
  const fix = 'Open the app, check gateway.home, and run the exporter as the user who runs the app.';
  if (Buffer.byteLength(where) > MAX_SOCKET_PATH) {
    return {
      name,
      where,
      status: 'failed',
      detail: "the socket's path is too long for macOS",
      fix: 'Give the gateway a shorter home.',
    };
  }
  try {
    accessSync(where, constants.R_OK | constants.W_OK);
    if (statSync(gateway.home).mode & 0o077) {
      const detail = "the gateway's home is open to other users, so the app will open no socket at its next start";
      return { name, where: gateway.home, status: 'failed', detail, fix: '`chmod 700` it.' };
    }
    return { name, where, status: 'ok', detail: "the gateway's socket is there and open to this user" };
  } catch (error) {
    return {
      name,
      where,
      status: 'failed',
      detail: `the gateway's socket cannot be used: ${describeError(error)}`,
      fix,
    };
  }
}

export async function diagnoseStateFolder(config: Config): Promise<Diagnosis & { usable: boolean }> {
  const where = config.state_dir;
  const base = { name: 'state_folder', where };
  const foreign = foreignOwner(join(where, RECORD_FILE));
  if (foreign) {
    const detail = `the state folder, or the record in it, belongs to ${foreign.owner}`;
    return { ...base, where: foreign.path, usable: false, status: 'failed', detail, fix: TAKE_BACK };
  }
  try {
    const store = await openForWriting(config);
    const saved = store.commit(({ schedule }) => [latestRow('schedule', schedule)]);
    store.close();
    if (!saved) throw new UsageError('unwritable');
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const [detail, fix] =
      error instanceof OlderServeError
        ? ['an older release of serve is using the state folder', 'Restart it, with `service install` for the service.']
        : [
            'the state folder cannot be used',
            'Free some disk space, or set state_dir to a folder of your own. If a newer release wrote it, upgrade.',
          ];
    return { ...base, usable: false, status: 'failed', detail, fix };
  }
  const { mode, uid } = statSync(where);
  if ((mode & 0o077) === 0 && uid === process.getuid?.())
    return { ...base, usable: true, status: 'ok', detail: 'the state folder is private and writable' };
  return {
    ...base,
    usable: true,
    status: 'failed',
    detail: 'the state folder is open to other users',
    fix: 'Make it yours, and `chmod 700` it.',
  };
}

export async function diagnoseSleep(system: System): Promise<Diagnosis> {
  const name = 'sleep_detection';
  const before = system.uptime();
  // macOS counts uptime in whole seconds.
  const [power] = await Promise.all([system.power(), system.wait(1100)]);
  if (system.uptime() <= before) {
    return {
      name,
      status: 'failed',
      detail: "the system's uptime does not advance, so no grace period would end",
      fix: 'Please report this.',
    };
  }
  if (power !== 'unreadable')
    return { name, status: 'ok', detail: `uptime advances, and pmset reports a ${power} wake` };
  if (process.platform !== 'darwin')
    return { name, status: 'ok', detail: 'uptime advances, and this system has no dark wake' };
  const fix = 'Check that `pmset -g systemstate` works, and please report what it prints.';
  return { name, status: 'warning', detail: 'pmset could not be read, so a dark wake counts as awake time', fix };
}

export function diagnoseService(): Diagnosis {
  const name = 'service';
  const install = 'Run `agent-gateway-exporter service install`.';
  const look = 'Run `agent-gateway-exporter service status`, and read the log that it names.';
  try {
    switch (serviceStatus().state) {
      case 'running':
        return { name, status: 'ok', detail: 'the LaunchAgent is running' };
      case 'unsupported':
        return { name, status: 'skipped', detail: 'this system has no launchd' };
      case 'not-installed':
        return { name, status: 'warning', detail: 'no LaunchAgent starts the exporter at login', fix: install };
      case 'stale-paths':
        return { name, status: 'failed', detail: 'the LaunchAgent names a file that is gone', fix: install };
      case 'stopped':
        return { name, status: 'failed', detail: 'the LaunchAgent is installed but not running', fix: look };
    }
  } catch {
    return { name, status: 'failed', detail: 'launchctl could not be read', fix: look };
  }
}
