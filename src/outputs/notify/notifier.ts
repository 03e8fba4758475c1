import type { Outcome } from '../../delivery/outcome.ts';
import type { Notice } from '../../model/notices.ts';

export interface Sending {
  /** The name of this machine in labels and words. */
  instance: string;
  signal: AbortSignal;
  /** For a message that counted as taken, and then failed. */
  onLateFailure(): void;
}

/** One way to tell people. */
export interface Notifier {
  /** Why it cannot work, as far as that shows without sending anything. It names no URL and no path. */
  obstacle(): string | undefined;
  /** Whether people read it, and so want what waits as one message. A program gets one notice at a time. */
  groups(): boolean;
  send(notices: [Notice, ...Notice[]], sending: Sending): Promise<Outcome>;
}
