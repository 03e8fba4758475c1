import { stateOf } from '../../assess/proof.ts';
import { findReading } from '../../model/record.ts';
import { toneOf } from '../coverage/tone.ts';
import { type Html, html } from '../html/html.ts';
import { sentence, stateBadge } from '../html/parts.ts';
import { moment } from '../html/time.ts';
import type { Evidence } from './gather.ts';

function firstHead({ firstHead: first, reviews, record }: Evidence): Html {
  if (!first) return html`Not known. The head is noted with each event, and no event in this period has one.`;
  const since = (time: string | undefined) => time !== undefined && Date.parse(time) > Date.parse(first.time);
  const renewed =
    since(record.baseline.accepted_at) ||
    reviews.some((event) => since(event.time) && event.type === 'record_damaged' && event.parts.includes('baseline'));
  return html`Row ${first.head_sequence}, hash <code>${first.head_hash}</code>
    <p><small>The last verified row as of ${moment(first.time)}, the first event in this period to note one. The head at the period's very start is not on record.</small></p>
    ${renewed && html`<p><b>The baseline was replaced or lost after this. The last head is not shown to follow from this one, whose signer is not on record.</b></p>`}`;
}

export function journal(evidence: Evidence): Html {
  const { baseline } = evidence.record;
  const { witness, accepted_at, damaged } = baseline;
  const { result, last_success_ms, conditions } = findReading(evidence.record, 'audit') ?? {};
  const unknown = damaged
    ? "Not known. The exporter's record of the journal is damaged or gone."
    : 'Not known. No row has been verified.';
  const signer =
    witness &&
    html`${witness.signers.map((key) => html`<p><code>${key}</code></p>`)}<p><small>A P-256 public key,
      ${accepted_at ? html`trusted since a person accepted this journal at ${moment(accepted_at)}` : 'trusted on first sight'}.
      ${witness.signers.length > 1 && 'The journal has one row, whose signature fits either key.'}</small></p>`;
  const last =
    witness &&
    html`Row ${witness.head_sequence}, hash <code>${witness.head_hash}</code>
      <p><small>The last row that was verified. ${last_success_ms !== undefined && html`The check last passed at ${moment(last_success_ms)}.`}</small></p>`;
  const verdict =
    result &&
    html`${stateBadge(result.outcome, toneOf(stateOf(result)))} ${sentence(result.reason)} <small>As of ${moment(conditions?.time_ms ?? result.time)}.</small>`;
  return html`<section id="journal"><h2>The audit journal</h2><dl>
    <dt>Last verdict</dt><dd>${verdict ?? 'None stands.'}</dd><dt>Signer</dt><dd>${signer ?? unknown}</dd>
    <dt>First head</dt><dd>${firstHead(evidence)}</dd><dt>Last head</dt><dd>${last ?? unknown}</dd></dl></section>`;
}
