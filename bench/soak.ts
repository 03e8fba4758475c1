// The long soak: npm run soak -- [cycles] [seed]
import { soak } from '../test/support/soak.ts';

const [total = 50_000, seed = 1] = process.argv.slice(2).map(Number);
const { cycles, faults, seen } = await soak({
  total,
  seed,
  onSample: (sample: object) => console.log(JSON.stringify(sample)),
});
console.log(`${cycles} cycles with no false green and no false incident.`);
console.log('Faults:', JSON.stringify(faults));
console.log('States seen:', [...seen].sort().join(' '));
