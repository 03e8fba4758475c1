/** Flags that every command takes. Commander keeps the dots in their names. */
export interface CommonOptions {
  'config.file'?: string;
}
