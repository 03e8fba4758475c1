import { faultOf } from '../../../record/sqlite.ts';
import { type Html, html } from '../../html/html.ts';
import { incidentItem } from '../../html/reviews.ts';
import { type PageData, runLink } from './context.ts';
import { controls } from './controls.ts';
import type { Page } from './frame.ts';
import { KINDS_OF_RUN, runTable } from './runs.ts';
import { timeline } from './timeline.ts';
import { warnings } from './warnings.ts';

const RECENT_RUNS = 8;
const RECENT_INCIDENTS = 3;

function past(data: PageData, query: URLSearchParams): Html {
  const reports = [...data.history.runs({ limit: RECENT_RUNS })];
  const accepted = data.history
    .incidents()
    .filter(({ accepted_at }) => accepted_at)
    .slice(0, RECENT_INCIDENTS);
  return html`${timeline(data, query.get('range'))}
    <section id="runs"><div class="heading"><h2>Recent runs</h2><a href="./history">All runs</a></div>${KINDS_OF_RUN}
      ${reports.length > 0 ? runTable(reports) : html`<p>None yet.</p>`}</section>
    ${
      accepted.length > 0 &&
      html`<section id="accepted"><div class="heading"><h2>Accepted incidents</h2><a href="./reviews">All incidents and reviews</a></div>
      <ul class="items">${accepted.map((incident) => incidentItem(incident, (id) => runLink('./', id)))}</ul></section>`
    }`;
}

/** The present comes from memory, and must show even while the file is busy or damaged. */
function pastIfReadable(data: PageData, query: URLSearchParams): Html {
  try {
    return past(data, query);
  } catch (error) {
    if (!faultOf(error)) throw error;
    return html`<p class="notice unproved">The history cannot be read at the moment.</p>`;
  }
}

export function homePage(data: PageData, query: URLSearchParams): Page {
  return {
    tab: '',
    root: './',
    body: html`${warnings(data.snapshot)}${controls(data.snapshot)}${pastIfReadable(data, query)}`,
  };
}
