import { setFlagsFromString } from 'node:v8';

/**
 * Trades speed that an idle exporter does not need for about 9 MiB. Its heavy work is in OpenSSL, so V8's compilers
 * would only add their own pages, and the young generation would keep the size that start-up gave it.
 * It must run before the command's modules load.
 */
export function preferSmallHeap(): void {
  setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size --no-turbofan --no-maglev --no-sparkplug');
}

/** Takes the trade back, for an exporter that turns out to be busy. */
export function preferSpeed(): void {
  setFlagsFromString('--semi-space-growth-factor=2 --no-optimize-for-size --turbofan --sparkplug');
}
