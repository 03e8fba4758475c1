import { CHECK_TITLES } from '../../../checks/registry.ts';
import { describeIncident } from '../../../model/incident.ts';
import type { Snapshot } from '../../../runner/resident.ts';
import { inWords, type Tone, toneOf } from '../../html/badges.ts';
import { plural } from '../../html/time.ts';

/** What, if anything, needs doing. */
export interface Headline {
  tone: Tone;
  /** A word or two, for the tab. */
  short: string;
  text: string;
  /** The id of the part of `/` that says more. */
  target?: string;
}

/** The assessment's next step, in a line. */
export function headlineOf({ next, incidents, rows, checks }: Snapshot): Headline {
  const locked = checks.vault.state === 'locked';
  switch (next?.about) {
    case 'incident': {
      const which = incidents.length > 1 ? `${incidents.length} security incidents, first this` : 'a security incident';
      const text = `Review ${which}: ${describeIncident({ ...next.incident, also_found: [] })}.`;
      return { tone: 'security', short: plural(incidents.length, 'open incident'), text, target: 'incidents' };
    }
    case 'result': {
      const failing = rows.filter(({ proof }) => proof === 'failing');
      const row = failing.find(({ result }) => result === next.result) ?? checks.app;
      const { check, alias, state } = row;
      const more =
        failing.length > 1 ? ` (${plural(failing.length - 1, 'other check fails', 'other checks fail')} too)` : '';
      const text = `${CHECK_TITLES[check]}${alias ? ` ${alias}` : ''} needs attention: ${next.result.reason}${more}.`;
      return { tone: toneOf(row), short: `${CHECK_TITLES[check]} ${inWords(state)}`, text, target: check };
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
