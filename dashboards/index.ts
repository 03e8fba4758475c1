import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { fleetDashboard } from './fleet.ts';
import { gatewayDashboard } from './gateway.ts';

function render(builder: DashboardBuilder): string {
  const dashboard = builder.build();
  const panels = dashboard.panels?.map((panel, index) => ({ ...panel, id: index + 1 }));
  return `${JSON.stringify({ ...dashboard, panels }, null, 2)}\n`;
}

/** The text of each committed dashboard, by its path in the repository. */
export function dashboardFiles(): Record<string, string> {
  return {
    'dashboards/gateway.json': render(gatewayDashboard()),
    'dashboards/fleet.json': render(fleetDashboard()),
  };
}
