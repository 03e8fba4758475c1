import type { Reply } from '../../delivery/http.ts';
import type { Outcome } from './content.ts';

const RETRYABLE = [429, 502, 503, 504];
/** These speak of the address or the sender, and not of what was sent. */
const REFUSALS = [401, 403, 404, 405, 407, 415];
/** Go's servers and nginx answer 400 to a fault in the TLS set-up, with words that tell it from bad content. */
const TLS_COMPLAINT = /to (an )?HTTPS (server|port)|SSL certificate/;

/** What OTLP says to do after a reply to an export of `size` items. */
export function judgeReply({ status, headers, body, retryAfterMs }: Reply, size: number, rejected: number): Outcome {
  const reason = `the collector answered ${status}`;
  if (RETRYABLE.includes(status)) return { kind: 'busy', reason, retryAfterMs };
  if (REFUSALS.includes(status)) return { kind: 'refused', reason, itemsInDoubt: size };
  if (status === 400 && TLS_COMPLAINT.test(body.toString()))
    return { kind: 'refused', reason: `${reason}, and wants https or a client certificate`, itemsInDoubt: size };
  if (status === 511 || (status < 400 && (status >= 300 || /^text\/html/i.test(headers['content-type'] ?? ''))))
    return { kind: 'unreachable', reason: `a redirect or a web page answered (${status}), and not a collector` };
  if (status >= 500 || status === 408) return { kind: 'busy', reason, retryAfterMs: 0, itemsInDoubt: size };
  if (status >= 400) return { kind: 'rejected', reason, dropped: size };
  const dropped = Math.min(rejected, size);
  return dropped > 0
    ? { kind: 'rejected', reason: 'the collector rejected part of an export', dropped }
    : { kind: 'accepted' };
}
