import { expect, test } from 'vitest';
import { soak } from '../support/soak.ts';

test('a seeded soak shows no false green and no false incident, and stays bounded', { timeout: 300_000 }, async () => {
  const { seen, samples } = await soak({ total: 600, seed: 7 });
  const states = [
    'vault=ready',
    'vault=locked',
    'vault=bypassed',
    'vault=quarantined',
    'mcp=unavailable',
    'audit=broken',
    'http=ok',
  ];
  expect([...seen]).toEqual(expect.arrayContaining(states));
  for (const { children, descriptors, stateFiles } of samples) {
    expect(children).toBeLessThanOrEqual(1);
    expect(descriptors).toBeLessThan(samples[0].descriptors + 15);
    expect(stateFiles).toBeLessThan(10);
  }
});
