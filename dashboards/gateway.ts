import { BigValueTextMode, VisibilityMode } from '@grafana/grafana-foundation-sdk/common';
import { type DashboardBuilder, RowBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { DASHBOARD_UIDS } from '../src/alerting/links.ts';
import { CHECK_TITLES, CHECKS, type CheckName, REGISTRY } from '../src/checks/registry.ts';
import { CHANNELS } from '../src/model/states.ts';
import { alertList } from './alert-list.ts';
import { coverage, incidentHistory } from './evidence.ts';
import { frame } from './frame.ts';
import { CLASS_COLOURS, valueMappings } from './looks.ts';
import { graph, merged, stat, table, timeline } from './panels.ts';
import { PROOF_MAPPINGS, proofCode } from './proof.ts';
import { inStep, LAST_SEEN, metric, now, ON_LAPTOP, OPEN_INCIDENTS, perLaptop, remembered } from './queries.ts';

const perCanary = (expr: string, ...labels: string[]) => perLaptop(expr, 'canary', 'channel', ...labels);

/** Grafana's grid is 24 wide. The tiles fill whole rows of at most six. */
function tileWidth(index: number): number {
  const perRow = Math.ceil(CHECKS.length / Math.ceil(CHECKS.length / 6));
  const inRow = Math.min(perRow, CHECKS.length - Math.floor(index / perRow) * perRow);
  return Math.floor(24 / inRow) + (index % perRow < 24 % inRow ? 1 : 0);
}

function control(check: CheckName, index: number) {
  return stat(CHECK_TITLES[check], REGISTRY[check].proves, proofCode(check, now))
    .mappings(PROOF_MAPPINGS)
    .span(tileWidth(index));
}

function when(title: string, description: string, seconds: string, legend?: string) {
  return stat(title, description, `${seconds} * 1000`, legend).unit('dateTimeFromNow').span(6);
}

function incidents() {
  const description = 'Security findings that nobody has accepted. They stay red while the laptop sleeps.';
  return stat(
    'Incidents',
    description,
    `${OPEN_INCIDENTS}\nor ${ON_LAPTOP} ${perLaptop(now(metric('incident')))}`,
    '{{instance}} {{kind}}',
  )
    .textMode(BigValueTextMode.ValueAndName)
    .mappings(
      valueMappings([
        [0, 'none open', 'green'],
        [1, 'open', CLASS_COLOURS.security],
      ]),
    );
}

/** A table of the labels that a query finds, without its value. */
function list(title: string, description: string, expr: string) {
  return table(title, description, { A: expr }).withTransformation({
    id: 'organize',
    options: { excludeByName: { Time: true, job: true, instance: true, Value: true } },
  });
}

function canaries() {
  const state = metric('canary_state');
  const columns = {
    State: perCanary(`${now(state)} == 1`, 'state'),
    // A pushed cause lingers after a recovery, so only one from the newest report counts.
    Cause: perCanary(
      `timestamp(${metric('canary_cause')}) >= ${ON_LAPTOP} group_left () ${perLaptop(`timestamp(${state})`)}`,
      'cause',
    ),
    'Last passed': `${perCanary(remembered(metric('canary_last_success_timestamp_seconds')))} * 1000`,
  };
  return merged(
    table('Canaries', 'The last result of each canary, with the cause if it failed.', columns),
    ['Last passed'],
    ['State', 'Cause'],
  ).overrideByName('Last passed', [{ id: 'unit', value: 'dateTimeFromNow' }]);
}

function runDue() {
  const description = 'Why to run `agent-gateway-exporter check --credentialed`. Empty when no run is due.';
  return list('Run due', description, perLaptop(`${now(metric('credentialed_run_due'))} == 1`, 'reason'))
    .span(6)
    .height(7);
}

function stages() {
  const description = '1 for the stage at which the worst canary of each kind stopped.';
  const failing = `${perLaptop(inStep(metric('check_failure')), 'check', 'failure_stage')} == 1`;
  return graph('Failure stage', description, failing, '{{check}} {{failure_stage}}')
    .unit('none')
    .min(0)
    .decimals(0)
    .showPoints(VisibilityMode.Always);
}

export function gatewayDashboard(): DashboardBuilder {
  const latest = (selector: string, ...labels: string[]) => perLaptop(remembered(selector), ...labels);
  const rows = {
    Controls: [
      incidents().span(18),
      when('Last seen', 'When the probe loop last ran, by the clock of the laptop.', LAST_SEEN),
      alertList().span(24),
      ...CHECKS.map(control),
      timeline(
        'Proof',
        'The worst in each step. A gap is sleep, or an exporter that did not answer.',
        CHECKS.map((check) => [CHECK_TITLES[check], proofCode(check, inStep)]),
      )
        .mappings(PROOF_MAPPINGS)
        .span(18)
        .height(CHECKS.length + 3),
      list('States', 'The state of each check now.', perLaptop(`${now(metric('check_state'))} == 1`, 'check', 'state'))
        .span(6)
        .height(CHECKS.length + 3),
      coverage('Coverage'),
      incidentHistory(),
    ],
    'Credentialed lane': [
      when(
        'Last run',
        'When a canary last ran, whatever the result.',
        latest(metric('check_last_run_timestamp_seconds', `check=~"${CHANNELS.join('|')}"`)),
      ).height(7),
      runDue(),
      canaries().span(12).height(7),
      stages().span(12),
      graph(
        'Canary latency',
        'How long the last run took. It holds until the next run.',
        perCanary(inStep(metric('canary_duration_seconds'))),
        '{{channel}} {{canary}} · {{instance}}',
      )
        .unit('s')
        .min(0)
        .span(12),
    ],
    Audit: [
      when(
        'Last verified',
        'When the journal last verified.',
        latest(metric('audit_last_verified_timestamp_seconds')),
      ).height(7),
      graph(
        'Journal head',
        'The last witnessed row. It goes down only when the journal is reset or rolled back.',
        perLaptop(inStep(metric('audit_head_sequence'))),
        '{{instance}}',
      )
        .unit('none')
        .decimals(0)
        .span(18),
    ],
  };
  const dashboard = frame(DASHBOARD_UIDS.gateway, 'Agent gateway', 'one').description(
    'Each control of one gateway, on its own.',
  );
  for (const [title, panels] of Object.entries(rows)) {
    dashboard.withRow(new RowBuilder(title));
    for (const panel of panels) dashboard.withPanel(panel);
  }
  return dashboard;
}
