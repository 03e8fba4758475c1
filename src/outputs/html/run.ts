import { outcomeOf } from '../../assess/proof.ts';
import { type Report, resultsIn } from '../../model/report.ts';
import { isCanaryResult, type Result } from '../../model/result.ts';
import { isFailing } from '../../model/states.ts';
import { toneOf } from '../coverage/tone.ts';
import { type Html, html } from './html.ts';
import { badge, sentence } from './parts.ts';
import { plural } from './time.ts';

/** The results of the configured canaries. */
export function canariesIn(report: Report): Result[] {
  return report.checks.filter((result) => isCanaryResult(result) && result.target_alias !== undefined);
}

const passed = ({ outcome }: Result) => outcome === 'ok';

export function runBadge(report: Report): Html {
  const { severity_class, lane, unfinished } = report;
  const { proof } = outcomeOf(report);
  const texts = {
    failing: `${severity_class}${unfinished ? ', unfinished' : ''}`,
    unproved: unfinished ? 'unfinished' : 'not proved',
    proved: lane === 'unattended' ? 'no failure' : 'passed',
  };
  return badge(texts[proof], toneOf({ proof, severity: severity_class, state: String(report.vault) }));
}

/** What a run found, in a line. */
export function runFinding(report: Report): Html {
  const calm = !isFailing(report.severity_class) && !report.unfinished;
  if (report.lane === 'unattended') return sentence((calm && resultsIn(report, 'vault')[0]?.reason) || report.reason);
  const canaries = canariesIn(report);
  const count = `${canaries.filter(passed).length} of ${plural(canaries.length, 'canary', 'canaries')} passed.`;
  return html`${report.severity_class !== 'none' && sentence(report.reason)} ${canaries.length > 0 ? count : 'No canary was configured.'}`;
}
