import type { Finding, Progress } from '../../audit/pass.ts';
import type { SecondOpinion } from '../../audit/second-opinion.ts';
import { judgeAudit } from '../../checks/audit.ts';
import type { CheckRecord } from '../../model/record.ts';
import { type Baseline, FIRST_SIGHT, withWitness } from '../../state/baseline.ts';
import type { Store } from '../../state/store.ts';
import type { Context } from '../context.ts';
import type { Run } from '../run.ts';

/** The baseline, or undefined when it is damaged or has been lost. */
export function soundBaseline(store: Store): Baseline | undefined {
  // In this order, because the flag is written after the witness.
  const { witnessed } = store.status.read();
  const baseline = store.baseline.read();
  const lost = witnessed && baseline.id === FIRST_SIGHT && !baseline.witness;
  return baseline.damaged || lost ? undefined : baseline;
}

function advance(store: Store, baseline: Baseline, { witness }: Finding): void {
  if (!witness) return;
  if (witness.digest !== baseline.witness?.digest) store.baseline.update(() => withWitness(baseline, witness));
  if (!store.baseline.unsaved && !store.status.read().witnessed)
    store.status.update((status) => ({ ...status, witnessed: true }));
}

async function secondOpinion(context: Context): Promise<SecondOpinion | undefined> {
  const { sleeps } = context.clock.read();
  const opinion = await context.secondOpinion();
  return opinion === 'timeout' && context.clock.read().sleeps !== sleeps ? secondOpinion(context) : opinion;
}

/** Verifies the journal against the witness, and moves the witness up to what was verified. */
export async function checkAudit(context: Context, run: Run, onProgress?: Progress): Promise<CheckRecord> {
  const { store, journal } = context;
  const conclude = run.begin('audit');
  const opinion = await secondOpinion(context);
  context.signal.throwIfAborted();
  for (;;) {
    const baseline = soundBaseline(store);
    if (!baseline) return conclude(judgeAudit('witness_damaged', opinion));
    const finding = await journal.verify(baseline.witness, onProgress);
    if (
      finding.kind === 'intact' &&
      finding.witness.digest === baseline.witness?.digest &&
      store.status.read().witnessed
    ) {
      return conclude(judgeAudit(finding, opinion));
    }
    const record = store.folder.transaction(() => {
      // Another process moved the witness or accepted a new one meanwhile, so we must compare with that.
      if (store.baseline.read().checksum !== baseline.checksum) return undefined;
      const concluded = conclude(judgeAudit(finding, opinion));
      advance(store, baseline, finding);
      return concluded;
    });
    if (record) return record;
  }
}
