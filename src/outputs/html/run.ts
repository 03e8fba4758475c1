import { outcomeOf, stateInRun } from '../../assess/proof.ts';
import { type Report, resultsIn } from '../../model/report.ts';
import { describeEvidence, isCanaryResult, type Result } from '../../model/result.ts';
import { isFailing } from '../../model/states.ts';
import { badge, toneOf } from './badges.ts';
import { code, type Html, html, joined, sentence } from './html.ts';
import { plural } from './time.ts';

/** It leaves out a canary's own alias, which stands beside it. */
export function evidenceOf(result: Result, literal = code): Html {
  const id = result.receipt ?? result.request_id;
  return joined(
    describeEvidence(isCanaryResult(result) ? { ...result, target_alias: undefined } : result).map((text) => {
      if (!id || !text.endsWith(` ${id}`)) return text;
      const name = text.slice(0, -id.length - 1);
      return html`<span>${name} ${literal(id, name)}</span>`;
    }),
  );
}

/** The results of the configured canaries. */
function canariesIn(report: Report): Result[] {
  return report.checks.filter((result) => isCanaryResult(result) && result.target_alias !== undefined);
}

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
  const passed = canaries.filter((result) => stateInRun(report, result).proof === 'proved');
  const count = `${passed.length} of ${plural(canaries.length, 'canary', 'canaries')} passed.`;
  return html`${(report.severity_class !== 'none' || canaries.length === 0) && sentence(report.reason)} ${canaries.length > 0 ? count : 'No canary was configured.'}`;
}
