import { PROOFS, type Proof } from '../src/model/states.ts';
import { GREY, valueMappings } from './looks.ts';
import { metric, perLaptop, type Reading } from './queries.ts';

const COLOURS: Record<Proof, string> = { proved: 'green', unproved: GREY, failing: 'red' };

/** Panels carry a proof as one number, higher when worse, so that `max` picks the worst. */
const codeOf = (proof: Proof) => PROOFS.indexOf(proof) + 1;

export const PROOF_MAPPINGS = valueMappings([
  [0, 'not in use', GREY],
  ...PROOFS.map((proof): [number, string, string] => [codeOf(proof), proof, COLOURS[proof]]),
]);

/** One control's proof for each laptop that reports. The app's is always there, which tells "not in use" from silence. */
export function proofCode(check: string, read: Reading): string {
  const terms = PROOFS.map(
    (proof) => `${read(metric('check_proof', `check="${check}"`, `proof="${proof}"`))} * ${codeOf(proof)}`,
  );
  return perLaptop([...terms, `${read(metric('check_proof', 'check="app"'))} * 0`].join('\nor '));
}
