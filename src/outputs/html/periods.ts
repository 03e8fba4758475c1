import type { Period } from '../coverage/outages.ts';
import { type Html, html } from './html.ts';
import { duration, moment } from './time.ts';

/** The cells for the start, the end and the length of a failure or a gap. */
export function periodCells({ from, to, awakeMs, ongoing }: Period): Html {
  return html`<td data-label="from">${moment(from)}</td><td data-label="to">${ongoing ? 'not ended' : moment(to)}</td>
    <td data-label="for">${duration(awakeMs)}${awakeMs < to - from && ' awake'}</td>`;
}
