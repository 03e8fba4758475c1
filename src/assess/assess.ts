import { alertForFact } from '../alerting/table.ts';
import { CAUSES, isCredentialed } from '../checks/registry.ts';
import { summarize, worstResult } from '../checks/results.ts';
import type { Config } from '../config/load.ts';
import { notifierNames } from '../config/notify.ts';
import { destinationsOf } from '../config/otlp-destinations.ts';
import { type Incident, summaryWith } from '../model/events.ts';
import type { AlertCount, NotifierName } from '../model/notices.ts';
import type { RecordState, RouteStatus } from '../model/record.ts';
import type { Result, Summary } from '../model/result.ts';
import { type DueReason, EXIT_CODES, isFailing, isUnlocked, type Signal } from '../model/states.ts';
import { assessAlerts, type Fault } from './alerts.ts';
import { dueReasons, oncePerConfig, staleAfterSeconds } from './conditions.ts';
import { assessControls, type Controls, checkOfIncident, type Viewpoint } from './controls.ts';

/** The one thing to do now, and what it is about. Commands in `text` stand between backticks. */
export type NextStep = { text: string } & (
  | { about: 'incident'; incident: Incident }
  | { about: 'result'; result: Result }
  | { about: 'exporter'; fault: Fault }
  /** That lane has something left to prove. */
  | { about: 'unattended' | 'credentialed' }
);

/** All that is decided about the present. Every exit code, page, metric and notice formats this. */
export interface Assessment extends Controls {
  nowMs: number;
  /** The open ones, oldest first. */
  incidents: Incident[];
  due: DueReason[];
  /** Those that are configured. */
  notifiers: (RouteStatus & { name: NotifierName })[];
  otlp: (RouteStatus & { signal: Signal })[];
  faults: Fault[];
  /** See `holds`. */
  alerts: AlertCount[];
  /** Whether every check of the unattended lane has a result that speaks for now. */
  fresh: boolean;
  summary: Summary;
  exitCode: number;
  next?: NextStep;
}

/** What only a running `serve` knows of itself. */
export interface ProcessHealth {
  /** Awake seconds since a cycle last ended. */
  secondsSinceCycle: number;
  stateWritable: boolean;
  reloadSuccessful: boolean;
}

const destinationsFor = oncePerConfig(destinationsOf);

/** Today's advice, where the incident has stored an earlier release's. Its `accept` takes this incident alone. */
export function adviceFor(incident: Incident): string {
  const check = checkOfIncident(incident);
  const advice = (check && CAUSES[check][incident.cause]?.next) ?? incident.next_step ?? '';
  return advice.replace('exporter accept`', `exporter accept ${incident.id}\``);
}

/** An incident comes first, and a bypass before any other, since other advice would have the app opened and unlocked. */
export function stepFor(incidents: Incident[], results: Result[]): NextStep | undefined {
  const incident = incidents.find(({ kind }) => kind === 'vault_bypassed') ?? incidents[0];
  if (incident) return { about: 'incident', incident, text: adviceFor(incident) };
  const result = worstResult(results.filter(({ next_step }) => next_step));
  return result?.next_step === undefined ? undefined : { about: 'result', result, text: result.next_step };
}

function faultsOf(config: Config, { notifiers, otlp }: Pick<Assessment, 'notifiers' | 'otlp'>, health?: ProcessHealth) {
  const fault = (fact: Fault['fact'], what: string, labels = {}): Fault => ({ fact, what, labels });
  return [
    health?.stateWritable === false &&
      fault('state_not_writable', 'the state folder cannot be written, so findings would be lost with the process'),
    (health?.secondsSinceCycle ?? 0) > staleAfterSeconds(config) &&
      fault('loop_stuck', 'its checks have stopped running'),
    health?.reloadSuccessful === false && fault('reload_failed', 'the last reload failed, so the old config is in use'),
    ...notifiers.map(
      ({ name, failing, reason }) =>
        failing && fault('notifier_failing', `the ${name} notifier is failing (${reason})`, { notifier: name }),
    ),
    ...otlp.map(
      ({ signal, failing }) =>
        failing && fault('otlp_failing', `the OTLP collector is not taking ${signal}`, { signal }),
    ),
  ].flatMap((found) => found || []);
}

/** What is left to prove while nothing fails. What a lock hides or other agents blur is not, since nobody can mend that. */
function unprovedLane(
  { controls, checks }: Controls,
  due: DueReason[],
  inServe: boolean,
): (NextStep & { reason: string }) | undefined {
  const unproved = controls.filter(({ proof }) => proof === 'unproved');
  if (unproved.some(({ check, result }) => !isCredentialed(check) && !result)) {
    const text = inServe
      ? 'Wait for the next run.'
      : 'Run `agent-gateway-exporter check`, or see that `serve` is running.';
    return { about: 'unattended', text, reason: 'some checks have no fresh result, so they prove nothing' };
  }
  const credentialed = unproved.filter(({ check }) => isCredentialed(check));
  if (credentialed.length === 0) return undefined;
  // With no run due, another would end the same way, unless the result's own step is taken first.
  const result = credentialed.find((control) => due.length === 0 && control.result?.next_step)?.result;
  if (result?.next_step) return { about: 'result', result, text: result.next_step, reason: result.reason };
  const run = isUnlocked(checks.vault.state) ? 'Run' : 'Unlock the vault, run';
  const text = `${run} \`agent-gateway-exporter check --credentialed\` and approve it if the app asks.`;
  return { about: 'credentialed', text, reason: 'nothing is failing, but the credentialed lane needs a new run' };
}

/** Pure: the same record, config and time give the same answer to `serve` and to any command. */
export function assess(config: Config, record: RecordState, viewpoint: Viewpoint, health?: ProcessHealth): Assessment {
  const { nowMs } = viewpoint;
  const assessed = assessControls(config, record, viewpoint);
  const { controls } = assessed;
  const incidents = record.incidents.open;
  const due = dueReasons(config, record, nowMs);
  const notifiers = notifierNames(config.notify).map((name) => ({ ...record.routes[name], name }));
  const otlp = destinationsFor(config).map(({ signal, queue }) => ({ ...record.routes[queue], signal }));
  const faults = faultsOf(config, { notifiers, otlp }, health);

  const results = controls.flatMap(({ result }) => result ?? []);
  const measured = summaryWith(summarize(results), incidents);
  const failures = results.filter(({ severity_class }) => isFailing(severity_class));
  const unproved = isFailing(measured.severity_class) ? undefined : unprovedLane(assessed, due, Boolean(health));
  const [fault] = faults;
  return {
    nowMs,
    ...assessed,
    incidents,
    due,
    notifiers,
    otlp,
    faults,
    alerts: assessAlerts(config, record, { ...assessed, due, faults }, viewpoint),
    fresh: controls.every(({ check, result }) => isCredentialed(check) || result),
    summary: unproved ? { severity_class: 'informational', reason: unproved.reason } : measured,
    exitCode: unproved ? EXIT_CODES.unproven : EXIT_CODES[measured.severity_class],
    next:
      stepFor(incidents, failures) ??
      (fault ? { about: 'exporter', fault, text: alertForFact(fault.fact).firstStep } : unproved),
  };
}
