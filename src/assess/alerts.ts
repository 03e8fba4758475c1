import type { Alert, ExporterFact } from '../alerting/alert.ts';
import { alertForFact, alertForResult, alertNamed, CRASH_LOOP } from '../alerting/table.ts';
import { isCredentialed, needsUnlock } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import type { Incident } from '../model/events.ts';
import { type AlertCount, alertKey, type LocalAlert } from '../model/notices.ts';
import type { RecordState } from '../model/record.ts';
import { type DueReason, isFailing, isUnlocked } from '../model/states.ts';
import { callsForFullRun } from './conditions.ts';
import type { Control, Controls, Viewpoint } from './controls.ts';

/** A shorter recovery leaves the count standing, so that a fault which comes and goes is told in the end. */
const CLEARS_AFTER_SECONDS = 300;

/** Something that is wrong with the exporter itself. */
export interface Fault {
  fact: ExporterFact;
  labels: LocalAlert['labels'];
  what: string;
}

interface Situation extends Controls {
  due: DueReason[];
  faults: Fault[];
}

export function alertOfIncident({ id, kind, cause, target_alias: canary, time }: Incident): LocalAlert {
  const labels = { kind, ...(canary && { canary }), incident: id };
  return { alert: 'AgentGatewayIncident', class: 'security', labels, cause, startsMs: Date.parse(time) };
}

/** Whether an alert has held for as long as its grace. A server's rule makes the same comparison. */
export function isPastGrace({ alert, seconds }: Pick<AlertCount, 'alert' | 'seconds'>, config?: Config): boolean {
  return seconds >= (config?.notify.grace_seconds?.[alert] ?? alertNamed(alert).graceSeconds);
}

export function holds({ status }: AlertCount): boolean {
  return status === 'counting' || status === 'paused';
}

function alertOfControl({ check, alias, result, sinceMs }: Control, nowMs: number): LocalAlert | undefined {
  const alert = result && alertForResult(check, result.outcome, result.severity_class);
  if (!alert) return undefined;
  const labels = {
    check,
    ...(alert.class === 'security' && { state: result.outcome }),
    ...(alias && { canary: alias }),
  };
  return { alert: alert.name, class: alert.class, labels, cause: result.cause, startsMs: sinceMs ?? nowMs };
}

function controlOf({ labels }: LocalAlert, controls: Control[]): Control | undefined {
  return controls.find(({ check, alias }) => check === labels.check && alias === labels.canary);
}

/** Whether an alert whose cause is no longer seen has been disproved. A fault that is only hidden has not. */
function isDisproved({ trigger, class: alertClass }: Alert, alert: LocalAlert, controls: Control[], restarts: number) {
  if (trigger.on === 'exporter') return trigger.fact !== 'crash_loop' || restarts === 0;
  const control = controlOf(alert, controls);
  if (!control?.proof || alertClass === 'security') return true;
  if (trigger.on === 'canary' && trigger.state === 'review-required')
    return control.result?.severity_class !== 'security';
  // A locked vault shows that it answers and refuses, but hides whether it would still turn down a canary.
  const hidden = control.check === 'vault' && alertClass === 'configuration' && !isUnlocked(control.state);
  return control.result !== undefined && !isFailing(control.result.severity_class) && !hidden;
}

/** While the schedule may ask nobody, it cannot see an outage end. So one that was seen only briefly does not age. */
function awaitsRetry(alert: LocalAlert, controls: Control[], config: Config, { schedule }: RecordState): boolean {
  const control = controlOf(alert, controls);
  if (!control || !isCredentialed(control.check) || alert.class !== 'availability') return false;
  const seconds = ((control.lastRunMs ?? 0) - alert.startsMs) / 1000;
  const scheduled = config.credentialed.every_seconds !== undefined;
  return scheduled && schedule.waits_for_unlock && !isPastGrace({ ...alert, seconds }, config);
}

/** Each alert that holds, and each that has a count left from when it did. */
export function assessAlerts(config: Config, record: RecordState, now: Situation, viewpoint: Viewpoint): AlertCount[] {
  const { nowMs, uncountedSeconds: passed = 0 } = viewpoint;
  const unlocked = isUnlocked(now.checks.vault.state);
  const restarts = record.app.restarts_ms.filter((ms) => Math.abs(nowMs - ms) < CRASH_LOOP.windowSeconds * 1000).length;
  const overdue = config.credentialed.every_seconds !== undefined && callsForFullRun(now.due);
  const facts: Omit<Fault, 'what'>[] = [
    ...now.faults,
    ...Object.entries({
      crash_loop: restarts >= CRASH_LOOP.restarts,
      run_overdue: overdue,
      run_due: now.due.length > 0,
    })
      .filter(([, isTrue]) => isTrue)
      .map(([fact]) => ({ fact: fact as ExporterFact, labels: {} })),
  ];
  const found: LocalAlert[] = [
    ...record.incidents.open.map(alertOfIncident),
    ...now.controls.flatMap((control) => alertOfControl(control, nowMs) ?? []),
    ...facts.map(({ fact, labels }) => {
      const { name, class: alertClass } = alertForFact(fact);
      return { alert: name, class: alertClass, labels, startsMs: nowMs };
    }),
  ];

  const counts = new Map<string, AlertCount>();
  for (const old of record.time.alerts) {
    const seconds = old.seconds + (old.status === 'counting' ? passed : 0);
    const recoveredSeconds = old.status === 'recovered' ? old.recoveredSeconds + passed : 0;
    const over = old.status === 'recovered' || isDisproved(alertNamed(old.alert), old, now.controls, restarts);
    // A schedule that is kept is due for a moment each time, and those moments must not add up.
    const clearsAfter = old.alert === alertForFact('run_overdue').name && !overdue ? 0 : CLEARS_AFTER_SECONDS;
    if (recoveredSeconds < clearsAfter)
      counts.set(alertKey(old), { ...old, seconds, recoveredSeconds, status: over ? 'recovered' : 'paused' });
  }
  for (const alert of found) {
    const old = counts.get(alertKey(alert));
    const waitsForUnlock = alert.alert === alertForFact('run_overdue').name || needsUnlock(alert.labels.check);
    // An outage changes its cause as it goes on, and in Prometheus each change would be a new alert.
    const cause =
      old && alert.class === 'availability' && isPastGrace(old) && !old.recoveredSeconds ? old.cause : alert.cause;
    const { seconds = 0, startsMs } = old ?? { ...alert, seconds: 0 };
    const paused = (waitsForUnlock && !unlocked) || awaitsRetry(alert, now.controls, config, record);
    const status = paused ? 'paused' : 'counting';
    counts.set(alertKey(alert), { ...alert, cause, startsMs, seconds, recoveredSeconds: 0, status });
  }
  const holding = [...counts.values()].filter(holds).map(({ alert }) => alert);
  return [...counts.values()].map((count) =>
    holds(count) && alertNamed(count.alert).follows?.some((name) => holding.includes(name))
      ? { ...count, status: 'follows' }
      : count,
  );
}
