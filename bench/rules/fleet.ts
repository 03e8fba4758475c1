import { APP_DEAD, type Condition, Laptop, type Story } from '../../test/alerts/laptop.ts';
import { DAY, HOUR, spells } from '../../test/alerts/scenarios/habits.ts';

export const LAPTOPS = 1000;
export const WEEK_SECONDS = 7 * DAY * 60;
export const SCRAPE_SECONDS = 30;
export const EVALUATION_SECONDS = 60;

export interface Kind {
  laptop: Laptop;
  instances: string[];
  /** The labels of what the rules would have recorded for it all week. */
  finding?: Record<string, string>;
}

/** Trouble lasts the whole week, which is the most that the rules can have to read. */
const KINDS: { share: number; condition: Partial<Condition>; finding?: Kind['finding'] }[] = [
  { share: 0.65, condition: {} },
  { share: 0.3, condition: { due: ['too_old'] }, finding: { finding: 'run_due' } },
  { share: 0.02, condition: APP_DEAD, finding: { finding: 'past_grace', check: 'app', state: 'unavailable' } },
  {
    share: 0.02,
    condition: { http: 'failed', stages: { http: 'dns' } },
    finding: { finding: 'canary_availability', check: 'http', failure_stage: 'dns' },
  },
  {
    share: 0.01,
    condition: { audit: 'broken', incidents: ['audit_broken'] },
    finding: { finding: 'incident', kind: 'audit_broken' },
  },
];

export const EXPECTED_ALERTS = {
  AgentGatewayCredentialedRunDue: 300,
  AgentGatewayAppDown: 20,
  AgentGatewayMcpUnavailable: 20,
  AgentGatewayVaultUnavailable: 20,
  AgentGatewayCanaryUnavailable: 20,
  AgentGatewayIncident: 10,
};

/** Ten waking hours on each of seven days. The last day does not end, so every laptop reports while we measure. */
export function fleet(startSeconds: number): Kind[] {
  const days = spells('awake', { from: 14 * HOUR, every: DAY, minutes: 10 * HOUR, count: 7 }).slice(0, -1);
  const rows: Story = Array.from({ length: 7 * 24 * 4 }, (_, index) => [index * 15, { head: 1000 + index }]);
  let next = 0;
  return KINDS.map(({ share, condition, finding }) => ({
    laptop: new Laptop([[0, { ...condition, power: 'asleep' }], ...days, ...rows], startSeconds),
    instances: Array.from({ length: Math.round(share * LAPTOPS) }, () => `laptop-${next++}`),
    finding,
  }));
}
