type Write = (fields: Record<string, string | number | boolean | undefined>, message: string) => void;

/** Fields are flat values on purpose: an error or a reply cannot be logged whole. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}
