import { APP_DOWN, ASLEEP, DAY, HOUR, Laptop, type Story, spells, TAMPERED } from '../../test/alerts/laptop.ts';

export const LAPTOPS = Number(process.argv[2] ?? 1000);
export const DAYS = 30;
export const SCRAPE_SECONDS = 30;
export const EVALUATION_SECONDS = 60;

export interface Kind {
  laptop: Laptop;
  instances: string[];
}

/** The share of laptops with each alert. It holds all month, which is the most that the rules can have to read. */
const KINDS: [share: number, alerts: Record<string, string>[]][] = [
  [0.65, []],
  [0.3, [{ alert: 'CredentialedRunDue' }]],
  [0.02, [APP_DOWN]],
  [0.02, [{ alert: 'CanaryUnavailable', check: 'http', canary: 'staging', cause: 'dns' }]],
  [0.01, [TAMPERED]],
];

export function expectedAlerts(kinds: Kind[]): Record<string, number> {
  const counts = kinds.flatMap(({ laptop, instances }) =>
    laptop.condition.alerts.map(({ alert }) => [`AgentGateway${alert}`, instances.length]),
  );
  return { ...Object.fromEntries(counts), AgentGatewayWatchdog: 1 };
}

/** Ten waking hours a day. The last day does not end, so every laptop reports while we measure. */
export function fleet(startSeconds: number): Kind[] {
  const days = spells({ from: 14 * HOUR, every: DAY, minutes: 10 * HOUR, count: DAYS }).slice(0, -1);
  const rows: Story = Array.from({ length: DAYS * 24 * 4 }, (_, index) => [index * 15, { head: 1000 + index }]);
  let next = 0;
  return KINDS.map(([share, alerts]) => ({
    laptop: new Laptop([[0, { ...ASLEEP, alerts }], ...days, ...rows], startSeconds),
    instances: Array.from({ length: Math.round(share * LAPTOPS) }, () => `laptop-${next++}`),
  }));
}
