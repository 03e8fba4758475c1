import type { ControlState } from '../../model/record.ts';
import { type Html, html } from './html.ts';

/** The colours in which a proof is shown, from best to worst. A failure has that of its class. */
export const TONES = ['proved', 'locked', 'unproved', 'configuration', 'availability', 'security'] as const;
export type Tone = (typeof TONES)[number];

export function toneOf({ state, proof, severity }: Omit<ControlState, 'proof'> & Partial<ControlState>): Tone {
  if (proof === 'failing') return severity as Tone;
  return proof === 'proved' ? (state === 'locked' ? 'locked' : 'proved') : 'unproved';
}

export function isFailure(tone: string): boolean {
  return (TONES as readonly string[]).indexOf(tone) > TONES.indexOf('unproved');
}

/** Each tone has a sign as well as a colour. */
export const SIGNS: Record<Tone, string> = {
  proved: '✓',
  locked: '✓',
  unproved: '?',
  configuration: '▲',
  availability: '✕',
  security: '‼',
};

/** Where a kind's name, with spaces, would not say what happened. */
const INCIDENT_TITLES: Partial<Record<string, string>> = {
  audit_broken: 'journal broken',
  audit_event_missing: 'action not logged',
  ssh_host_key: 'SSH host key changed',
  ssh_unfenced: 'SSH account unrestricted',
  incident_log_damaged: 'record damaged',
};

/** A state or a kind of incident, for a person to read. */
export function inWords(name: string): string {
  return INCIDENT_TITLES[name] ?? name.replace(/^ssh_/, 'SSH ').replace(/[_-]/g, ' ');
}

export function badge(name: string, tone: Tone): Html {
  return html`<span class="badge ${tone}"><span aria-hidden="true">${SIGNS[tone]}</span> ${inWords(name)}</span>`;
}

/** A state, with the class of a failure in words. */
export function stateBadge(state: string, tone: Tone): Html {
  return html`${badge(state, tone)}${isFailure(tone) && html` <small>${tone}</small>`}`;
}
