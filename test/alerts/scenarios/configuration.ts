import { STAGE_TABLE, STAGES } from '../../../src/model/states.ts';
import type { Scenario } from '../promtool.ts';
import { HOUR, LID_CLOSED } from './habits.ts';

const CANARY_ALERTS = {
  configuration: 'CanaryMisconfigured',
  availability: 'CanaryUnavailable',
  security: 'ControlBreached',
};

export const CONFIGURATION: Scenario[] = [
  ...STAGES.map(
    (stage): Scenario => ({
      name: `one canary failure at ${stage} fires as ${STAGE_TABLE[stage]}`,
      story: [
        [2, { ssh: 'failed', stages: { ssh: stage } }],
        [5, { ssh: 'ok' }],
      ],
      minutes: 7,
      topologies: ['scraped'],
      stableMetricsOnly: true,
      fires: { [CANARY_ALERTS[STAGE_TABLE[stage]]]: [2, 4] },
    }),
  ),
  {
    name: 'a 401 is configuration, and stays one alert across a sleep',
    story: [
      [2, { http: 'failed', stages: { http: 'upstream_response' }, classes: { http: 'configuration' } }],
      [3, LID_CLOSED],
      [HOUR, { power: 'awake' }],
    ],
    minutes: HOUR + 5,
    fires: { CanaryMisconfigured: [2] },
    spares: ['CanaryUnavailable', 'CredentialedRunDue'],
  },
  {
    name: 'a canary that fails at a new stage changes the message and not the alert',
    story: [
      [2, { http: 'failed', stages: { http: 'dns' } }],
      [5, { stages: { http: 'timeout' } }],
    ],
    minutes: 8,
    fires: { CanaryUnavailable: [2] },
    message: {
      alert: 'CanaryUnavailable',
      labels: { check: 'http' },
      summary: 'The http canary from mac-1:19587 failed at stage timeout.',
    },
  },
  {
    name: 'a failed canary with no stage still fires',
    story: [[2, { http: 'failed' }]],
    minutes: 5,
    fires: { CanaryUnavailable: [2] },
    spares: ['ReviewRequired'],
  },
  {
    name: 'an unexpected denial outlasts a lock and a sleep, and ends when the vault is ready',
    story: [
      [2, { vault: 'denied-unexpectedly' }],
      [4, { vault: 'locked' }],
      [6, LID_CLOSED],
      [30, { power: 'awake' }],
      [33, { vault: 'denied-unexpectedly' }],
      [36, { vault: 'ready' }],
    ],
    minutes: 40,
    topologies: ['scraped', 'pushed'],
    stableMetricsOnly: true,
    fires: { UnexpectedDenial: [2, 35] },
  },
  {
    name: 'a changed target, a failed reload and an unwritable state folder fire at once and outlast a sleep',
    story: [
      [2, { http: 'review-required' }],
      [3, { reloaded: false }],
      [4, { writable: false }],
      [5, LID_CLOSED],
      [30, { power: 'awake', http: 'ok', reloaded: true, writable: true }],
    ],
    minutes: 35,
    fires: { ReviewRequired: [2, 29], ConfigReloadFailed: [3, 29], StateNotWritable: [4, 29] },
  },
  {
    name: 'a journal that stays unverifiable fires, and a passing moment does not',
    story: [
      [2, { audit: 'unverifiable' }],
      [4, { audit: 'verified' }],
      [10, { audit: 'unverifiable' }],
    ],
    minutes: 25,
    stableMetricsOnly: true,
    fires: { AuditUnverifiable: [20] },
    spares: ['ConfigReloadFailed', 'StateNotWritable'],
  },
  {
    name: 'a scheduled run fires once it is more than four hours overdue',
    story: [
      [2, { overdueSeconds: 4 * 3600 }],
      [5, { overdueSeconds: 4 * 3600 + 60 }],
      [8, { overdueSeconds: 0 }],
    ],
    minutes: 10,
    fires: { CredentialedRunOverdue: [5, 7] },
  },
];
