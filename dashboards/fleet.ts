import type { DashboardBuilder, ValueMapping } from '@grafana/grafana-foundation-sdk/dashboard';
import { DASHBOARD_UIDS } from '../src/alerting/links.ts';
import { type AlertName, alertNamed } from '../src/alerting/table.ts';
import { CHECK_TITLES, CHECKS } from '../src/checks/registry.ts';
import { alertList, CLASS_MAPPINGS, worstAlert } from './alert-list.ts';
import { coverage, incidentHistory } from './evidence.ts';
import { frame } from './frame.ts';
import { CLASS_COLOURS, COLOURED_CELL, emptyCell, whenPositive } from './looks.ts';
import { stat, table } from './panels.ts';
import { PROOF_MAPPINGS, proofCode } from './proof.ts';
import { firingAlerts, LAST_SEEN, metric, now, OPEN_INCIDENTS, perLaptop } from './queries.ts';

const INCIDENT_KINDS = `count by (job, instance) (${OPEN_INCIDENTS})`;
const UNSEEN_SECONDS = alertNamed('AgentGatewayLaptopUnseen').graceSeconds;

/** What is wrong with the exporter, and not with the gateway. */
const OWN_FAULTS: AlertName[] = [
  'AgentGatewayExporterDown',
  'AgentGatewayProbeLoopStuck',
  'AgentGatewayConfigReloadFailed',
  'AgentGatewayStateNotWritable',
  'AgentGatewayNotifierFailing',
  'AgentGatewayOtlpFailing',
];

const BUILD = metric('exporter_build_info');
const NEWEST_BUILD = `topk by (job, instance) (1, timestamp(${BUILD})\nor max_over_time((time() * present_over_time(${BUILD}[10m]))[30d:10m]))`;

/** Orders the rows and is never shown: the worst alert, then a failing control, then the longest silence. */
const SORT_KEY = [
  worstAlert(),
  perLaptop(`${now(metric('check_proof', 'proof="failing"'))} == 1`),
  `1 - ${LAST_SEEN} / time()`,
].join('\nor ');

function laptops() {
  const headings = {
    alert: 'Worst alert',
    incidents: 'Incidents',
    ...CHECK_TITLES,
    faults: 'Own faults',
    seen: 'Last seen',
  };
  const column = (key: string) => `Value #${key}`;
  const panel = table('Laptops', 'Worst first. A laptop that is asleep has no current proofs, but keeps its alerts.', {
    order: SORT_KEY,
    build: perLaptop(NEWEST_BUILD, 'version'),
    alert: worstAlert(),
    incidents: INCIDENT_KINDS,
    ...Object.fromEntries(CHECKS.map((check) => [check, proofCode(check, now)])),
    faults: `count by (job, instance) (${firingAlerts(`alertname=~"${OWN_FAULTS.join('|')}"`)})`,
    seen: `${LAST_SEEN} * 1000`,
  })
    .withTransformation({ id: 'merge', options: {} })
    .withTransformation({ id: 'sortBy', options: { sort: [{ field: column('order'), desc: true }] } })
    .withTransformation({
      id: 'organize',
      options: {
        excludeByName: { Time: true, [column('order')]: true, [column('build')]: true },
        renameByName: Object.fromEntries(Object.entries(headings).map(([key, heading]) => [column(key), heading])),
      },
    })
    .overrideByName('instance', [{ id: 'links', value: [{ title: 'Open this gateway', url: drillDown() }] }])
    .overrideByName(headings.seen, [{ id: 'unit', value: 'dateTimeFromNow' }]);
  const coloured: [string, ValueMapping[]][] = [
    [headings.alert, [...CLASS_MAPPINGS, emptyCell('–')]],
    [headings.incidents, [whenPositive(CLASS_COLOURS.security), emptyCell('–')]],
    [headings.faults, [whenPositive(CLASS_COLOURS.configuration), emptyCell('–')]],
    ...CHECKS.map((check): [string, ValueMapping[]] => [
      CHECK_TITLES[check],
      [...PROOF_MAPPINGS, emptyCell('no data')],
    ]),
  ];
  for (const [heading, value] of coloured) panel.overrideByName(heading, [{ id: 'mappings', value }, COLOURED_CELL]);
  return panel.filterable(true).span(24).height(16);
}

/** The range is wide because the gateway dashboard offers only laptops that reported within it. */
function drillDown(): string {
  const field = (name: string) => `var-${name}=\${__data.fields.${name}:percentencode}`;
  return `/d/${DASHBOARD_UIDS.gateway}?\${datasource:queryparam}&${field('job')}&${field('instance')}&from=now-7d&to=now`;
}

/** Zero only when some laptop is known, so that a broken data source reads "no data". */
function count(title: string, description: string, expr: string) {
  return stat(title, description, `count(${expr}) or count(${LAST_SEEN}) * 0`, title).span(6);
}

function neverSeen() {
  const description = 'Laptops on your list of expected ones that have not reported in 30 days. Empty without a list.';
  const alerts = 'ALERTS{alertname="AgentGatewayLaptopNeverSeen"}';
  return table('Expected, not seen', description, { A: `max by (instance) (${alerts})` }).withTransformation({
    id: 'organize',
    options: { excludeByName: { Time: true, Value: true } },
  });
}

export function fleetDashboard(): DashboardBuilder {
  const reporting = perLaptop(now(metric('check_state', 'check="app"')));
  const unseen = `time() - ${LAST_SEEN} > ${UNSEEN_SECONDS}`;
  return frame(DASHBOARD_UIDS.fleet, 'Agent gateway fleet', 'all')
    .description('Every gateway, worst first.')
    .withPanel(count('Known', 'Laptops seen in the last 30 days.', LAST_SEEN))
    .withPanel(count('Reporting', 'Laptops that are answering now. The rest are probably asleep.', reporting))
    .withPanel(
      count('With incidents', 'Laptops whose last report had an open incident.', INCIDENT_KINDS).mappings([
        whenPositive(CLASS_COLOURS.security),
      ]),
    )
    .withPanel(
      count(`Unseen for ${UNSEEN_SECONDS / 86_400} days`, 'Laptops to chase or retire.', unseen).mappings([
        whenPositive(CLASS_COLOURS.availability),
      ]),
    )
    .withPanel(laptops())
    .withPanel(alertList().span(18).height(10))
    .withPanel(neverSeen().span(6).height(10))
    .withPanel(coverage('Coverage by laptop').height(16))
    .withPanel(incidentHistory());
}
