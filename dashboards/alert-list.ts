import type { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { rank } from '../src/model/states.ts';
import { CLASS_COLOURS, COLOURED_CELL, valueMappings } from './looks.ts';
import { table } from './panels.ts';
import { firingAlerts, perLaptop } from './queries.ts';

const CLASSES = Object.keys(CLASS_COLOURS) as (keyof typeof CLASS_COLOURS)[];

export const CLASS_MAPPINGS = valueMappings(CLASSES.map((name) => [rank(name), name, CLASS_COLOURS[name]]));

/** The rank of the worst class that is firing, for each laptop and each value of `labels`. */
export function worstAlert(...labels: string[]): string {
  const ranks = CLASSES.map(
    (name) => `${firingAlerts('alertname=~"AgentGateway.+"', `severity_class="${name}"`)} * ${rank(name)}`,
  );
  return perLaptop(ranks.join('\nor '), ...labels);
}

export function alertList(): Table {
  const description =
    'Alerts keep firing while a laptop sleeps, and include what only the server can see, such as a journal ' +
    'that went backwards. Also empty when the rules are not loaded.';
  const labels = ['alertname', 'check', 'canary', 'kind', 'cause', 'incident', 'notifier', 'signal'];
  return table('Firing alerts', description, { A: worstAlert(...labels) })
    .withTransformation({ id: 'sortBy', options: { sort: [{ field: 'Value', desc: true }] } })
    .withTransformation({
      id: 'organize',
      options: { excludeByName: { Time: true, job: true }, renameByName: { Value: 'class' } },
    })
    .overrideByName('class', [{ id: 'mappings', value: CLASS_MAPPINGS }, COLOURED_CELL])
    .height(6);
}
