import type { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { CHECK_TITLES, CHECKS } from '../src/checks/registry.ts';
import type { Proof } from '../src/model/states.ts';
import { COLOURED_CELL, emptyCell, whenPositive } from './looks.ts';
import { merged, table } from './panels.ts';
import { INCIDENT_ALERTS, metric, ON_LAPTOP, perLaptop } from './queries.ts';

const counter = (...matchers: string[]) => `${metric('check_seconds_total', ...matchers)}[$__range]`;
const seconds = (...matchers: string[]) => `sum by (job, instance, check) (increase(${counter(...matchers)}))`;

const APP = counter('check="app"', 'proof="proved"');

/** `increase` takes a fall for a start from 0. That is true of a new record, but would count a restored one's past again. */
const UNLESS_RESTORED = `unless ${ON_LAPTOP} resets(${APP}) * min_over_time(${APP}) > 3600`;

/** The share of each laptop's awake time in the chosen range in which each of its controls was proved, failing or neither. */
export function coverage(title: string): Table {
  const description =
    "Shares of awake time, by each laptop's own count, between its first and last report in the range. Time with the exporter stopped is unproved. " +
    'A control that is not in use has no row. If an older record was restored in the range, choose one on either side of that.';
  const share = (proof: Proof) => `${seconds(`proof="${proof}"`)}\n/ ${seconds()}\n${UNLESS_RESTORED}`;
  const columns = {
    Proved: share('proved'),
    Failing: share('failing'),
    Unproved: share('unproved'),
    Observed: `${seconds()}\n${UNLESS_RESTORED}`,
    Rewinds: perLaptop(`resets(${counter()})`, 'check'),
  };
  const titles = Object.fromEntries(CHECKS.map((check) => [check, { text: CHECK_TITLES[check] }]));
  return merged(table(title, description, columns), Object.keys(columns))
    .unit('percentunit')
    .decimals(1)
    .overrideByName('check', [{ id: 'mappings', value: [{ type: 'value', options: titles }] }])
    .overrideByName('Observed', [{ id: 'unit', value: 's' }])
    .overrideByName('Rewinds', [
      { id: 'description', value: "How often the laptop's record was replaced, or an older one restored." },
      { id: 'unit', value: 'none' },
      { id: 'decimals', value: 0 },
      { id: 'mappings', value: [whenPositive('red')] },
      COLOURED_CELL,
    ])
    .filterable(true)
    .span(24)
    .height(CHECKS.length + 3);
}

/** A row for each incident that was open at some time in the chosen range. */
export function incidentHistory(): Table {
  const description =
    'From and Until are when its alert fired within the range. A row with no id was accepted before the server saw it.';
  const perIncident = (expr: string) => perLaptop(expr, 'kind', 'cause', 'incident');
  const firingAt = `(time() * 1000 * ${perIncident(`present_over_time(${INCIDENT_ALERTS}[1m])`)})[$__range:1m]`;
  const columns = {
    From: `min_over_time(${firingAt})`,
    Until: `max_over_time(${firingAt})`,
    'Awake time open': `${perIncident(`max_over_time(${metric('alert_active_seconds', 'alert="AgentGatewayIncident"')}[$__range])`)} >= 0`,
  };
  return merged(table('Incidents in the range', description, columns), Object.keys(columns))
    .unit('dateTimeAsIso')
    .overrideByName('Awake time open', [
      { id: 'unit', value: 's' },
      { id: 'mappings', value: [emptyCell('–')] },
    ])
    .filterable(true)
    .span(24)
    .height(7);
}
