import manifest from '../../../package.json' with { type: 'json' };
import { alertForFact } from '../../alerting/lookup.ts';
import { statusJson } from '../status.ts';
import type { PageData } from './page/context.ts';
import { headlineOf } from './page/headline.ts';

/** What `status --json` prints, and what only a running `serve` knows. */
export function apiStatus({ snapshot, store, simulated }: PageData): object {
  return {
    ...statusJson(snapshot, store),
    summary: headlineOf(snapshot).text,
    exporter: {
      version: manifest.version,
      simulated,
      fully_awake: snapshot.time.fullyAwake,
      state_writable: snapshot.stateWritable,
      config_reload_successful: snapshot.reloadSuccessful,
      record_created: new Date(snapshot.record.identity.created_ms).toISOString(),
      audit_head_sequence: snapshot.headSequence,
      otlp: snapshot.otlp.map(({ signal, failing = false, dropped }) => ({ signal, failing, dropped })),
      faults: snapshot.faults.map(({ what, fact }) => ({ reason: what, next_step: alertForFact(fact).firstStep })),
    },
  };
}
