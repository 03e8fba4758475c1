import type { Reply } from '../../delivery/http.ts';
import { failureOf, type Outcome } from '../../delivery/outcome.ts';

/** Go's servers and nginx answer 400 to a fault in the TLS set-up, with words that tell it from bad content. */
const TLS_COMPLAINT = /to (an )?HTTPS (server|port)|SSL certificate/;
const TOKEN_FIX = 'Check the token in otlp.headers_file.';
const FIXES: Partial<Record<number, string>> = {
  401: TOKEN_FIX,
  403: TOKEN_FIX,
  404: 'Check the path of the endpoint, and list in otlp.signals only what it takes.',
  413: 'Raise the limit on the size of a request, in the collector or in its proxy.',
};

/** For an export of `size` items, of which a partial success says that so many were `rejected`. */
export function judgeReply(reply: Reply, size: number, rejected: number): Outcome {
  const { status, headers, body } = reply;
  if (status === 511 || (status < 400 && (status >= 300 || /^text\/html/i.test(headers['content-type'] ?? '')))) {
    const reason = `a redirect or a web page answered (${status}), and not a collector`;
    return { kind: 'unreachable', reason, fix: 'Check the endpoint, and whether this network wants you to sign in.' };
  }
  if (status < 300 && rejected === 0) return undefined;
  const failure =
    status < 300
      ? ({
          kind: 'partial',
          reason: 'the collector rejected part of an export',
          lost: Math.min(rejected, size),
        } as const)
      : { ...failureOf('the collector', reply), fix: FIXES[status], lost: size };
  if (status === 400 && TLS_COMPLAINT.test(body.toString())) {
    const fix = 'Start the endpoint with https://, or set otlp.cert_file and otlp.key_file.';
    return { kind: 'refused', reason: `${failure.reason}, and wants https or a client certificate`, fix };
  }
  if (/cumulative|temporality/i.test(body.toString())) {
    const fix = 'Send through a Collector with the cumulativetodelta processor, or take metrics out of otlp.signals.';
    return { ...failure, reason: `${failure.reason}, since it takes no cumulative sums`, fix };
  }
  const isInvalid = status === 400 || status === 422;
  return isInvalid ? { ...failure, reason: `${failure.reason}, and so refuses the body`, expendable: true } : failure;
}
