import { CHECKS, isCredentialed } from '../checks/registry.ts';
import type { Log } from '../model/errors.ts';
import { EVENT_TYPES, type HistoryEvent } from '../model/events.ts';
import { checkOf, stateIn } from '../model/result.ts';
import { isFailing } from '../model/states.ts';
import type { RecordStore } from '../record/store.ts';

const AT_ONCE = 1000;

/** Logs what the record takes in, whichever process did it, and nothing else, because launchd never rotates a log. */
export class EventLog {
  readonly #log: Log;
  readonly #store: RecordStore;
  #stamp: number;
  #failure?: string;

  constructor(log: Log, store: RecordStore) {
    this.#log = log;
    this.#store = store;
    this.#stamp = store.stampAtOpen;
  }

  catchUp(): void {
    const { history, failure } = this.#store;
    for (const { stamp, body } of history.after(this.#stamp, EVENT_TYPES, AT_ONCE)) {
      this.#stamp = stamp;
      this.#write(body);
    }
    if (failure && !this.#failure)
      this.#log.error({ cause: failure }, 'cannot write the state folder; results are held in memory');
    this.#failure = failure;
  }

  #write(event: HistoryEvent): void {
    const log = this.#log;
    if (event.type === 'state_changed') {
      const { result, run_id } = event;
      const { target_alias, outcome: state, cause } = result;
      const fields = { run_id, check: checkOf(result), target_alias, state, cause };
      log[isFailing(result.severity_class) ? 'warn' : 'info'](fields, result.reason);
    } else if (event.type === 'credentialed_run') {
      const { report } = event;
      const { run_id, severity_class, reason } = report;
      const states = Object.fromEntries(CHECKS.filter(isCredentialed).map((check) => [check, stateIn(report, check)]));
      if (!report.unfinished) log.info({ run_id, ...states, severity_class }, `credentialed run: ${reason}`);
    } else if (event.type === 'incident_opened') {
      const { id, kind, cause, run_id, reason } = event.incident;
      log.error({ run_id, incident: id, kind, cause }, `incident opened: ${reason}`);
    } else if (event.type === 'accepted') {
      const incidents = event.incidents.map(({ id }) => id).join();
      const kinds = event.incidents.map(({ kind }) => kind).join();
      log.info({ incidents, kinds, targets: event.targets.join(), baseline: event.baseline }, 'a person accepted');
    } else if (event.type === 'record_damaged') {
      log.error({ parts: event.parts.join() }, 'the record was damaged or gone');
    } else if (event.type === 'record_restored') {
      log.error({}, 'the record was deleted or replaced, and has been put back');
    } else {
      log.info({}, 'took in the record of an earlier release');
    }
  }
}
