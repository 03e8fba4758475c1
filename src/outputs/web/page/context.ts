import type { History } from '../../../record/history.ts';
import type { RecordStore } from '../../../record/store.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { type Html, html } from '../../html/html.ts';
import type { Literal } from '../../html/parts.ts';

/** What each page is made from. */
export interface PageData {
  snapshot: Snapshot;
  store: RecordStore;
  history: History;
  simulated: boolean;
}

/** The way from a page up to `/`. Every link is relative, so that the pages work below a proxy's path. */
export type Root = './' | '../';

export function runLink(root: Root, runId: string, text: Html | string = runId): Html {
  return html`<a href="${root}runs/${encodeURIComponent(runId)}">${text}</a>`;
}

export const copyable: Literal = (value, name) =>
  html`<code>${value}</code><button type="button" class="copy" aria-label="Copy ${name} ${value}"></button>`;
