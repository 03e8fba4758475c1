import type { ControlState } from '../../model/record.ts';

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
