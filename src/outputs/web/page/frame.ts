import { hash } from 'node:crypto';
import manifest from '../../../../package.json' with { type: 'json' };
import { CHECK_TITLES } from '../../../checks/registry.ts';
import { describeIncident } from '../../../model/events.ts';
import type { History } from '../../../record/history.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { Html, html, inWords, isFailure, type Literal, prose, SIGNS, type Tone, toneOf } from '../../html/html.ts';
import { moment, plural } from '../../html/time.ts';
import { isSimulated, withConfig } from '../../status.ts';
import { STYLE } from './style.ts';

/** What, if anything, needs doing. */
interface Headline {
  tone: Tone;
  /** A word or two, for the tab. */
  short: string;
  text: string;
  /** The id of the part of `/` that says more. */
  target?: string;
}

/** The assessment's next step, in a line. */
export function headlineOf({ next, incidents, controls, checks }: Snapshot): Headline {
  const locked = checks.vault.state === 'locked';
  switch (next?.about) {
    case 'incident': {
      const which = incidents.length > 1 ? `${incidents.length} security incidents, first this` : 'a security incident';
      const text = `Review ${which}: ${describeIncident({ ...next.incident, also_found: [] })}.`;
      return { tone: 'security', short: plural(incidents.length, 'open incident'), text, target: 'incidents' };
    }
    case 'result': {
      const failing = controls.filter(({ proof }) => proof === 'failing');
      const control = failing.find(({ result }) => result === next.result) ?? checks.app;
      const { check, alias, state } = control;
      const more =
        failing.length > 1 ? ` (${plural(failing.length - 1, 'other check fails', 'other checks fail')} too)` : '';
      const text = `${CHECK_TITLES[check]}${alias ? ` ${alias}` : ''} needs attention: ${next.result.reason}${more}.`;
      return { tone: toneOf(control), short: `${CHECK_TITLES[check]} ${inWords(state)}`, text, target: check };
    }
    case 'exporter': {
      const text = `The exporter needs attention: ${next.fault.what}.`;
      return { tone: 'configuration', short: 'Exporter needs attention', text, target: 'faults' };
    }
    case 'unattended': {
      const text = 'Wait for the next run: some checks have no fresh result, so they prove nothing yet.';
      return { tone: 'unproved', short: 'Not proved', text };
    }
    case 'credentialed': {
      const text = `Nothing is failing${locked ? ' and a locked vault is normal' : ''}, but the canaries (harmless test actions) need a new run.`;
      return { tone: 'unproved', short: 'Canaries due', text, target: 'due' };
    }
    default: {
      const { proof, result } = checks.vault;
      const tone = toneOf(checks.vault);
      if (proof !== 'proved') return { tone, short: 'Not proved', text: `Nothing needs doing, but ${result?.reason}.` };
      const text = `Nothing needs doing: the vault is ${locked ? 'locked, which is normal' : 'unlocked'}, and no check is failing.`;
      return { tone, short: locked ? 'Locked' : 'Unlocked', text };
    }
  }
}

/** What each page is made from. `query` holds the path's parameters and the query string. */
export interface PageData {
  snapshot: Snapshot;
  history: History;
  query: Partial<Record<string, string>>;
}

/** The way from a page up to `/`. Every link is relative, so that the pages work below a proxy's path. */
export type Root = './' | '../';

export interface Page {
  /** The path of its tab, which is empty for the present states. */
  tab?: string;
  name?: string;
  root: Root;
  body: Html;
  status?: number;
}

const TABS = { '': 'Status', history: 'Runs', reviews: 'Incidents', metrics: 'Metrics', 'api/status': 'JSON' };
const COLOURS: Record<Tone, string> = {
  proved: '#1a7f43',
  locked: '#1c5cad',
  unproved: '#6b7480',
  configuration: '#a87400',
  availability: '#d1500a',
  security: '#d0102c',
};
const IF_STALE =
  'Reload it. If that fails, run `agent-gateway-exporter service status`, and read the stored states with `agent-gateway-exporter status`.';

/** To a run, by its own id or by that of its incident. */
export function runLink(root: Root, id: string, text: Html | string = id): Html {
  return html`<a href="${root}runs/${encodeURIComponent(id)}">${text}</a>`;
}

export const copyable: Literal = (value, name) =>
  html`<code>${value}</code><button type="button" class="copy" aria-label="Copy ${name} ${value}"></button>`;

/** Advice, whose commands can be copied and run as they are. */
export function advice(text: string, { config }: Snapshot): Html {
  return prose(text, (command, name) => copyable(withConfig(command, config), name));
}

function icon(tone: Tone): string {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="${isFailure(tone) ? 2 : 8}" fill="${COLOURS[tone]}"/><text x="8" y="12.5" font-size="12" font-family="sans-serif" font-weight="bold" text-anchor="middle" fill="#fff">${tone === 'security' ? '!' : SIGNS[tone]}</text></svg>`;
  return `data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}`;
}

function summary({ tone, text, target }: Headline, { tab, root }: Page): Html {
  const more =
    target && html` <a href="${tab !== '' && root}#${target}">${isFailure(tone) ? 'See what to do' : 'See how'}</a>`;
  return html`<p id="summary" class="notice ${tone}"><span aria-hidden="true">${SIGNS[tone]}</span> ${tab !== '' && 'Now: '}${prose(text)}${more}</p>`;
}

export function pageHeaders(script: string): Record<string, string> {
  return {
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-store',
    'content-security-policy': `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash('sha256', script, 'base64')}'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  };
}

/** Every page shows a present failure in its tab and in a banner. The live regions are always there, or a screen reader would miss their first message. */
export function renderPage(page: Page, snapshot: Snapshot, script: string): string {
  const headline = headlineOf(snapshot);
  const { tone, short } = headline;
  const [home, failing] = [page.tab === '', isFailure(tone)];
  const title = (...first: (string | false)[]) =>
    [...first, page.name, 'Agent gateway status'].filter(Boolean).join(' · ');
  const state = `${SIGNS[tone]} ${short}`;
  const tabs = Object.entries(TABS).map(
    ([path, text]) =>
      html`<a href="${page.root}${path}" aria-current="${path === page.tab ? 'page' : 'false'}">${text}</a>`,
  );
  return html`<!doctype html>
<html lang="en" class="${home && 'present'}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="${manifest.name} ${manifest.version}">
<title>${title((home || failing) && state)}</title><link rel="icon" href="${icon(tone)}">
<style>${new Html(STYLE)}</style><script>${new Html(script)}</script></head>
<body>
<header id="top" class="heading"><div><h1>Agent gateway status${isSimulated(snapshot.config) && ' (simulated gateway)'}</h1>
<small>As of ${moment(snapshot.nowMs)} · ${manifest.name} ${manifest.version}</small></div><nav aria-label="Site" class="tabs">${tabs}</nav>
<form id="search" role="search" action="${page.root}runs"><input type="search" name="id" aria-label="Run id, receipt or incident id" placeholder="Run id, receipt or incident id" required><button>Find</button></form></header>
<main id="main"><div id="banners">
<div id="stale" role="alert" data-title="${title(failing && state, '? Stale')}" data-icon="${icon(failing ? tone : 'unproved')}"><p class="notice configuration"><b>Stale.</b>
This page dates from ${moment(snapshot.nowMs)}, and proves nothing about now. ${advice(IF_STALE, snapshot)}</p></div>
<div id="alarm" role="alert">${failing && summary(headline, page)}</div></div>
<div id="no-alarm" role="status">${home && !failing && summary(headline, page)}</div>
${page.body}</main><div id="copied" role="status"></div>
</body></html>`.markup;
}
