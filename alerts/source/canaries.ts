import type { Alert } from '../../src/alerting/alert.ts';
import { alertRule } from './alert-rule.ts';
import { CAUSE_SEEN_AT, LAST_CANARY_CAUSE, orHeld } from './memory.ts';
import { type Group, LAPTOP, latest, lines, metric, REPORTING, type Rule } from './promql.ts';

const STATE = 'agent_gateway:canary:state';
const FAILED = 'agent_gateway:canary:failed';
const SECONDS = 'agent_gateway:canary:failing_awake_seconds';
const CHANNELS = 'check=~"http|ssh"';
const STATES = 'state=~"failed|review-required"';
const SAME_CHECK = 'on (job, instance, check)';
const SAME_CANARY = 'on (job, instance, canary)';

function failedAs(severity_class: Alert['class']): Rule {
  const ofClass = `severity_class="${severity_class}"`;
  const failed = `${STATE}{state="failed"}`;
  const worstIs = (matcher: string) =>
    `${SAME_CHECK} last_over_time(${metric('check_class', CHANNELS, matcher)}[15m]) == 1`;
  // A failure of no known class still has to reach someone.
  const byCheck =
    severity_class === 'availability'
      ? `unless ${worstIs('severity_class!="availability"')}`
      : `and ${worstIs(ofClass)}`;
  return {
    record: FAILED,
    labels: { severity_class },
    expr: lines(
      `${failed} and ${SAME_CANARY} ${CAUSE_SEEN_AT.canary}{${ofClass}}`,
      `or ${failed} ${byCheck}`,
      `  unless ${SAME_CANARY} ${CAUSE_SEEN_AT.canary}`,
      `or ${failed} * 0`,
    ),
  };
}

/** After a wake the alert stays held until the recorded series is back as well. */
const held = (alert: Alert, recorded: string) => orHeld(alert, `(${recorded} and ${LAPTOP} ${REPORTING})`);

const failed = (alert: Alert) =>
  `max without (state, severity_class) (${FAILED}{severity_class="${alert.class}"}) == 1`;

export const CANARY_ALERTS: Group = {
  name: 'agent-gateway-canaries',
  comment: "One alert for each canary. Where a canary's own series are missing, those of its check stand in.",
  rules: [
    LAST_CANARY_CAUSE,
    {
      record: STATE,
      expr: lines(
        `max without (channel) (label_replace(${latest('canary_state', STATES)}, "check", "$1", "channel", "(.+)"))`,
        `or ${SAME_CHECK} ${latest('check_state', CHANNELS, STATES)}`,
      ),
    },
    failedAs('availability'),
    failedAs('configuration'),
    {
      record: SECONDS,
      expr: lines(
        `max by (job, instance, canary) (${latest('canary_failing_awake_seconds')})`,
        `or ${SAME_CANARY} max by (job, instance, canary) (${STATE}{state="failed"} * ${SAME_CHECK} group_left ()`,
        `  max by (job, instance, check) (${latest('check_failing_awake_seconds', CHANNELS)}))`,
      ),
    },
    alertRule('AgentGatewayCanaryUnavailable', (alert) => ({
      expr: lines(failed(alert), `  and ${SAME_CANARY} (${SECONDS} >= ${alert.graceSeconds})`, held(alert, FAILED)),
    })),
    alertRule('AgentGatewayCanaryMisconfigured', (alert) => ({ expr: lines(failed(alert), held(alert, FAILED)) })),
    alertRule('AgentGatewayReviewRequired', (alert) => ({
      expr: lines(`max without (state) (${STATE}{state="review-required"}) == 1`, held(alert, STATE)),
    })),
  ],
};
