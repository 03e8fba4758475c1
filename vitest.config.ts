import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/build.ts',
    // Node parses these at each start, which doubles the cost of a child. Only npm's downloads need them.
    env: { NODE_EXTRA_CA_CERTS: '', DOWNLOAD_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? '' },
    // Most tests wait on real processes and not on the CPU.
    maxWorkers: 5,
    // Loading and compiling the source anew for each file would take a tenth of the time.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 200 } },
  },
});
