import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { assess } from '../../../src/assess/assess.ts';
import { createRoutes } from '../../../src/outputs/web/routes.ts';
import { startServer } from '../../../src/outputs/web/server.ts';
import { startRig } from '../../support/rig.ts';

/** The real routes and server, over an exporter on a simulated clock. `rig.override` replaces parts of what is assessed. */
export async function startSite(sections) {
  const rig = await startRig(sections);
  onTestFinished(rig.stop);
  function snapshot() {
    const now = rig.resident.snapshot();
    if (!rig.override) return now;
    const { config = {}, routes = {}, ...health } = rig.override;
    return {
      ...now,
      ...assess({ ...now.config, ...config }, { ...now.record, routes }, { nowMs: now.nowMs }, { ...now, ...health }),
    };
  }
  const routes = createRoutes({
    page: () => ({ snapshot: snapshot(), store: rig.runtime.store }),
    pageScript: readFileSync('dist/page-script.js', 'utf8'),
  });
  const server = await startServer(
    { addresses: [{ host: '127.0.0.1', port: 0 }], allowedHosts: [] },
    { routes, onFault: (error) => rig.errors.push(error) },
  );
  onTestFinished(server.close);
  return Object.assign(rig, { url: server.url, stopServing: server.close });
}

/** Has the page refresh now, as it does when its tab comes to the front, and waits until it has. */
export async function refresh(page, rig) {
  await rig.pass(2);
  const time = new Date(rig.resident.snapshot().nowMs).toISOString();
  await page.waitForFunction(
    (time) => {
      if (document.querySelector('header time').dateTime === time) return true;
      document.dispatchEvent(new Event('visibilitychange'));
    },
    time,
    { polling: 100 },
  );
}
