function noCompiler(): never {
  throw new Error('a route has a schema, but the package holds no schema compiler');
}

/** Fastify's `schemaController` for routes without schemas. Its default compilers cost 4 MiB, so they are not bundled. */
export const NO_SCHEMAS = { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } };
