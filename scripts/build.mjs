// Bundles the package into dist/. Each command is a chunk of its own, so the resident exporter loads only what it runs.
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { bundledPackages, notices, sbom } from './third-party.mjs';

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: {
    main: 'src/main.ts',
    'simulator-app': 'src/simulator/app.ts',
    'simulator-sp': 'src/simulator/sp.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: [
    // A native addon, so it is the one real dependency.
    '@photostructure/sqlite',
    // Fastify loads these only for schemas and for `inject`, neither of which we use.
    '@fastify/ajv-compiler',
    '@fastify/fast-json-stringify-compiler',
    'light-my-request',
  ],
  legalComments: 'none',
  metafile: true,
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);",
  },
});
chmodSync('dist/main.js', 0o755);

const browser = await build({
  entryPoints: { 'page-script': 'src/outputs/web/browser/main.ts' },
  outdir: 'dist',
  bundle: true,
  target: 'safari16',
  legalComments: 'none',
  metafile: true,
});

const packages = bundledPackages({ outputs: { ...metafile.outputs, ...browser.metafile.outputs } });
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices(packages));
writeFileSync('dist/sbom.cdx.json', sbom(packages));
