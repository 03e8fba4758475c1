import { quote } from 'shlex';
import type { Assessment } from '../assess/assess.ts';
import { byCheck, isCanary } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import { defaultConfigFile } from '../config/paths.ts';
import { isoTime } from '../model/time.ts';
import type { RecordStore } from '../record/store.ts';
import { waitingNotices } from './notify/routes.ts';

/** The name that `demo` gives its Mac, by which each output says that its gateway is not a real one. */
export const SIMULATED_MAC = 'simulated-mac';

export function isSimulated({ otlp }: Config): boolean {
  return otlp.instance === SIMULATED_MAC;
}

/** Without the flag, a command that a person copies would act on another config's record. */
export function withConfig(command: string, { file }: Config): string {
  return file === undefined || file === defaultConfigFile() ? command : `${command} --config.file=${quote(file)}`;
}

const timeOf = (ms: number | undefined) => (ms === undefined ? undefined : isoTime(ms));

/** The assessment as JSON, with a report's names where it has them. */
export function statusJson(now: Assessment, store: RecordStore): object {
  return {
    time: isoTime(now.nowMs),
    ...byCheck((check) => now.checks[check].state),
    ...now.summary,
    next_step: now.next?.text,
    fresh: now.fresh,
    credentialed_run_due: now.due,
    incidents: now.incidents,
    notifiers: now.notifiers.map(({ name, failing = false, reason }) => {
      return {
        name,
        failing,
        reason: failing ? reason : undefined,
        waiting: waitingNotices(store, name).rows.length,
      };
    }),
    checks: now.controls.map(
      ({ check, alias, proof, state, severity, result, incident, outdated, sinceMs, lastSuccessMs }) => ({
        check: isCanary(check) ? `${check}_canary` : check,
        outcome: state,
        target_alias: alias,
        ...result,
        severity_class: severity,
        proof,
        incident: incident?.id,
        outdated: outdated || undefined,
        since: timeOf(sinceMs),
        last_success: timeOf(lastSuccessMs),
      }),
    ),
  };
}
