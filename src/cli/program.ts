import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { UsageError } from '../model/errors.ts';

/** Runs the command line. A command's module is imported only when it is chosen, and returns the exit code. */
export async function runProgram(argv: string[]): Promise<void> {
  const program = new Command(manifest.name).version(manifest.version).exitOverride();
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof UsageError) process.stderr.write(`error: ${error.message}\n`);
    else if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 64;
  }
}
