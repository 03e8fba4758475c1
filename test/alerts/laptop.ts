import { alertNamed } from '../../src/alerting/table.ts';
import { CHECKS, INCIDENT_KINDS, statesOf } from '../../src/checks/registry.ts';
import { METRIC_PREFIX, type MetricName } from '../../src/model/metrics.ts';
import { CHANNELS, DUE_REASONS, PROOFS, STAGES } from '../../src/model/states.ts';

export const HOUR = 60;
export const DAY = 24 * HOUR;

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

/** What a laptop reports. Nothing here is worked out from anything else, since that is the exporter's job. */
const HEALTHY = {
  /** `exporter-down` is an awake host with no exporter. */
  power: 'awake' as 'awake' | 'asleep' | 'exporter-down',
  /** The labels of each alert that holds, with `alert` short of its prefix. */
  alerts: [] as Sample['labels'][],
  /** Kinds of incident that opened at this minute and are accepted already. */
  accepted: [],
  /** By check: `proved` unless given, and null for a control that is not in use. */
  proofs: {},
  /** By check: its first state unless given. */
  states: {},
  /** By check, for a failing canary: its `cause`, `failure_stage` and `severity_class`. */
  failures: {},
  due: [],
  head: 1000,
  baselineAcceptedAt: 0,
  recordCreatedAt: 1,
  /** At this minute the counters of coverage fall to this share of what they were. */
  rewind: 1,
  version: '0.3.0',
  /** Target labels, beside those that every story has. */
  labels: {},
};

/** A change of condition at a minute of the story. It lasts until another change undoes it. */
export type Story = [minute: number, change: Partial<typeof HEALTHY>][];

const CANARIES = { http: 'staging', ssh: 'bastion' };

export const ASLEEP = { power: 'asleep' } as const;
export const AWAKE = { power: 'awake' } as const;
export const APP_DOWN = { alert: 'AppDown', check: 'app', cause: 'absent' };
export const TAMPERED = { alert: 'Incident', kind: 'audit_broken', cause: 'edited_row', incident: 'a1' };

/** `count` waking spells, each `minutes` long, with sleep between them. */
export function spells({ from = 0, every = 30, minutes = 1, count = 1 }): Story {
  return Array.from({ length: count }, (_, index) => from + index * every).flatMap(
    (start): Story => [
      [start, AWAKE],
      [start + minutes, ASLEEP],
    ],
  );
}

/** Plays a story and keeps its counts, so that days of scrapes take milliseconds. */
export class Laptop {
  condition = HEALTHY;
  readonly openedAt = {};
  private readonly pending: Story;
  private readonly start: number;
  private now: number;
  private alertSeconds = new Map<string, number>();
  private readonly proofSeconds = {};
  private readonly passedAt = {};

  constructor(story: Story, startSeconds = 0) {
    this.pending = story.toSorted(([a], [b]) => a - b);
    this.start = this.now = startSeconds;
  }

  get reporting(): boolean {
    return this.condition.power === 'awake';
  }

  advanceTo(seconds: number): void {
    const before = this.condition;
    const passed = before.power === 'asleep' ? 0 : seconds - this.now;
    for (const check of CHECKS) {
      const key = `${check} ${this.reporting ? this.proofOf(check) : 'unproved'}`;
      this.proofSeconds[key] = (this.proofSeconds[key] ?? 0) + passed;
    }
    const change: Story[0][1] = {};
    while (this.pending[0] && this.start + this.pending[0][0] * 60 <= seconds) {
      Object.assign(change, this.pending.shift()[1]);
    }
    this.now = seconds;
    this.condition = { ...before, ...change };

    const counted = this.alertSeconds;
    this.alertSeconds = new Map();
    for (const labels of this.condition.alerts) {
      const key = JSON.stringify(labels);
      this.alertSeconds.set(key, counted.has(key) ? counted.get(key) + passed : 0);
      if (labels.kind && !counted.has(key)) this.openedAt[labels.kind] = seconds;
    }
    for (const kind of change.accepted ?? []) this.openedAt[kind] = seconds;
    for (const key of change.rewind === undefined ? [] : Object.keys(this.proofSeconds)) {
      this.proofSeconds[key] *= change.rewind;
    }
    for (const check of CHECKS) if (this.reporting && this.proofOf(check) === 'proved') this.passedAt[check] = seconds;
  }

  /** One report, with the metrics that the rules and the dashboards read. */
  samples(): Sample[] {
    const { condition } = this;
    const samples: Sample[] = [];
    const add = (name: MetricName, value: number | boolean | undefined, labels: Sample['labels'] = {}) => {
      if (value !== undefined) samples.push({ name: METRIC_PREFIX + name, labels, value: Number(value) });
    };
    for (const check of CHECKS) {
      const current = condition.states[check] ?? statesOf(check)[0];
      for (const state of statesOf(check)) add('check_state', state === current, { check, state });
      if (!this.proofOf(check)) continue;
      for (const proof of PROOFS) {
        add('check_proof', proof === this.proofOf(check), { check, proof });
        add('check_seconds_total', this.proofSeconds[`${check} ${proof}`] ?? 0, { check, proof });
      }
      add('check_last_run_timestamp_seconds', this.now, { check });
      add('check_last_success_timestamp_seconds', this.passedAt[check], { check });
      if (!CANARIES[check]) continue;
      const [canary, failure] = [{ canary: CANARIES[check], channel: check }, condition.failures[check]];
      for (const state of statesOf(check)) add('canary_state', state === current, { ...canary, state });
      add('canary_cause', failure && 1, { ...canary, ...failure });
      add('canary_last_success_timestamp_seconds', this.passedAt[check], canary);
      add('canary_duration_seconds', 0.25, canary);
    }
    for (const check of CHANNELS) {
      const failedAt = condition.failures[check]?.failure_stage;
      for (const stage of STAGES) add('check_failure', stage === failedAt, { check, failure_stage: stage });
    }
    for (const labels of condition.alerts) {
      const { name: alert, class: severity_class } = alertNamed(`AgentGateway${labels.alert}`);
      add('alert_active_seconds', this.alertSeconds.get(JSON.stringify(labels)), { ...labels, alert, severity_class });
    }
    for (const kind of INCIDENT_KINDS) {
      add(
        'incident',
        condition.alerts.some((labels) => labels.kind === kind),
        { kind },
      );
      add('incident_last_opened_timestamp_seconds', this.openedAt[kind] ?? 0, { kind });
    }
    for (const reason of DUE_REASONS) add('credentialed_run_due', condition.due.includes(reason), { reason });
    add('audit_head_sequence', condition.head);
    add('audit_last_verified_timestamp_seconds', this.passedAt.audit);
    add('audit_baseline_accepted_timestamp_seconds', condition.baselineAcceptedAt);
    add('exporter_build_info', 1, { version: condition.version });
    add('exporter_record_created_timestamp_seconds', condition.recordCreatedAt);
    return samples;
  }

  private proofOf(check: string) {
    return check in this.condition.proofs ? this.condition.proofs[check] : 'proved';
  }
}

export function seriesOf({ name, labels }: Omit<Sample, 'value'>, target: Sample['labels'] = {}): string {
  const pairs = Object.entries({ ...labels, ...target }).map(([key, value]) => `${key}="${value}"`);
  return pairs.length > 0 ? `${name}{${pairs.join(',')}}` : name;
}
