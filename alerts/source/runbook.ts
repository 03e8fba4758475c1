import type { Alert } from '../../src/alerting/alert.ts';
import { ALERTS } from '../../src/alerting/table.ts';
import { duration } from './promql.ts';

const TABLE: readonly Alert[] = ALERTS;

function grace({ graceSeconds }: Alert): string {
  if (graceSeconds === 0) return 'None';
  return duration(graceSeconds).replace(/\D/, ' $&').replace('m', 'min');
}

const INDEX = [
  '| Alert | Class | Grace | Means |',
  '| --- | --- | --- | --- |',
  ...TABLE.map((alert) => {
    const link = `[${alert.name.replace('AgentGateway', '')}](#${alert.name.toLowerCase()})`;
    const means = alert.summary.replace(/ (on|from) \{instance\}/, '').replace('{instance}', 'The laptop');
    return `| ${link} | ${alert.class} | ${grace(alert)} | ${means.replace(/\{(\w+)\}/g, '*$1*')} |`;
  }),
].join('\n');

/** The runbook is written by hand, apart from the index between its two markers. */
export function withIndex(runbook: string): string {
  return runbook.replace(/(?<=<!-- index.*-->\n)[\s\S]*?(?=<!-- end of index -->)/, () => `\n${INDEX}\n\n`);
}
