import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { run, tempDir } from '../support/system.ts';
import { Laptop, type Story, seriesOf } from './laptop.ts';
import { ALERTS, GROUPS, RULE_FILES } from './rules.ts';

export type Topology = 'scraped' | 'on the laptop' | 'pushed';

export interface Scenario {
  name: string;
  story: Story;
  minutes: number;
  /** Minutes between scrapes, and between evaluations. */
  step?: number;
  /**
   * Every alert that fires, without the `AgentGateway` prefix, with its first minute and its last (default: the end).
   * It must be one unbroken alert in between, and silent outside. Any other alert fails the scenario.
   */
  fires?: Record<string, [from: number, to?: number]>;
  /** Alerts that this story might be mistaken for. */
  spares?: string[];
  topologies?: Topology[];
  /** Feeds only the metrics that are a stable interface. */
  stableMetricsOnly?: boolean;
  /** Another exporter on the same Mac, or a blackbox probe of it. */
  neighbour?: 'node' | 'blackbox';
  /** Checked at the end of the story. */
  message?: { alert: string; labels: Record<string, string>; summary: string };
}

const TARGET = { job: 'any-job', instance: 'mac-1:19587', team: 'blue' };
const REFINEMENTS = /check_class|baseline|overdue|fully_awake|app_restarts|state_writable|interval|config_last_reload/;

function inputSeries(scenario: Scenario, topology: Topology) {
  const series = new Map<string, (number | string)[]>();
  const laptop = new Laptop(scenario.story);
  const target = topology === 'on the laptop' ? { ...TARGET, scraper: 'local' } : TARGET;
  const step = scenario.step ?? 1;
  for (let index = 0; index * step <= scenario.minutes; index++) {
    laptop.advanceTo(index * step * 60);
    const hostUp = laptop.condition.power !== 'asleep';
    const evaluating = hostUp || topology !== 'on the laptop';
    const scraping = topology === 'scraped' || (topology === 'on the laptop' && hostUp);
    const now = new Map([['evaluating', Number(evaluating)]]);
    for (const sample of laptop.reporting ? laptop.samples() : []) {
      if (!(scenario.stableMetricsOnly && REFINEMENTS.test(sample.name)))
        now.set(seriesOf(sample, target), sample.value);
    }
    if (scraping) now.set(seriesOf({ name: 'up', labels: target }), Number(laptop.reporting));
    if (scenario.neighbour === 'node' && (scraping || hostUp)) {
      now.set('up{job="node",instance="mac-1:9100"}', Number(hostUp));
    }
    if (scenario.neighbour === 'blackbox') {
      now.set('up{job="ping",instance="mac-1"}', 1).set('probe_success{job="ping",instance="mac-1"}', Number(hostUp));
    }
    for (const name of now.keys()) if (!series.has(name)) series.set(name, Array(index).fill('_'));
    for (const [name, values] of series) {
      values.push(now.get(name) ?? (scraping && typeof values.at(-1) === 'number' ? 'stale' : '_'));
    }
  }
  return series;
}

/** promtool cannot pause, so a Prometheus that sleeps with the laptop is one whose rules all give nothing meanwhile. */
function pausingRules(dir: string) {
  const groups = GROUPS.map((group) => ({
    ...group,
    rules: group.rules.map((rule) => ({ ...rule, expr: `(${rule.expr}) and on () evaluating == 1` })),
  }));
  writeFileSync(join(dir, 'pausing.yml'), stringify({ groups }));
  return [join(dir, 'pausing.yml')];
}

function expectations(scenario: Scenario, evaluating: (number | string)[]) {
  const step = scenario.step ?? 1;
  const fires = Object.entries(scenario.fires ?? {});
  const firing = (alert: string) => `ALERTS{alertstate="firing",alertname=~"AgentGateway${alert}"}`;
  const evaluations = (from: number, to: number) =>
    evaluating.filter((value, index) => value === 1 && index * step >= from && index * step <= to).length;
  const samples = (value: (from: number, to: number) => number, list = fires) =>
    list.map(([alert, [from, to = scenario.minutes]]) => ({
      labels: `{alertname="AgentGateway${alert}",team="blue"}`,
      value: value(from, to),
    }));
  const whole = `count_over_time(${firing('.+')}[${scenario.minutes + 1}m])`;
  const eval_time = `${scenario.minutes}m`;
  return [
    { expr: `count by (alertname, team) (${whole})`, eval_time, exp_samples: samples(() => 1) },
    { expr: `sum by (alertname, team) (${whole})`, eval_time, exp_samples: samples(evaluations) },
    ...fires.map(([alert, [from, to = scenario.minutes]], index) => ({
      expr: `sum by (alertname, team) (count_over_time(${firing(alert)}[${to - from}m30s]))`,
      eval_time: `${to}m`,
      exp_samples: samples(evaluations, fires.slice(index, index + 1)),
    })),
  ];
}

function messageTests({ message, minutes }: Scenario, topology: Topology) {
  if (!message) return [];
  const alertname = `AgentGateway${message.alert}`;
  const rule = ALERTS.find(({ alert }) => alert === alertname);
  const { severity, severity_class } = rule.labels;
  const scraper = topology === 'on the laptop' ? 'local' : undefined;
  const exp_labels = { ...TARGET, scraper, severity, severity_class, ...message.labels };
  const exp_annotations = { ...rule.annotations, summary: message.summary };
  return [{ alertname, eval_time: `${minutes}m`, exp_alerts: [{ exp_labels, exp_annotations }] }];
}

/** Writes the scenario as a promtool unit test and runs it. */
export function testRules(scenario: Scenario, topology: Topology) {
  const dir = tempDir();
  const interval = `${scenario.step ?? 1}m`;
  const series = inputSeries(scenario, topology);
  const file = {
    rule_files: topology === 'on the laptop' ? pausingRules(dir) : RULE_FILES,
    evaluation_interval: interval,
    tests: [
      {
        interval,
        input_series: [...series].map(([name, values]) => ({ series: name, values: values.join(' ') })),
        promql_expr_test: expectations(scenario, series.get('evaluating')),
        alert_rule_test: messageTests(scenario, topology),
      },
    ],
  };
  writeFileSync(join(dir, 'test.yml'), stringify(file, { lineWidth: 0 }));
  return run('promtool', ['test', 'rules', join(dir, 'test.yml')]);
}
