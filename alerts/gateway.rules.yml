# A laptop is away most of the day, so these rules work in three steps:
#
#   1. Every evaluation writes its own time into `agent_gateway:finding:seen_at` for each thing that is wrong,
#      and into `agent_gateway:laptop:seen_at` for each laptop that is reporting.
#   2. A finding is held while its time is its laptop's latest. Only a newer report can clear it; silence cannot.
#   3. Alerts fire on held findings.
#
# Healthy laptops write no findings, so looking back 30 days is cheap where reading every raw series would not be.
# Raw series are read through `last_over_time`, which sees past the stale marker that a closing lid leaves.
# Order matters: keep these rules in one group. A laptop is one pair of `job` and `instance`.
groups:
  - name: agent-gateway
    rules:
      # Step 1: findings. `timestamp()` of an expression is the time of the evaluation.
      # A scrape can land between two rules. With this rule first, that never clears a finding; and a rule that
      # must compare two metrics of one scrape reads both raw.

      - record: agent_gateway:laptop:seen_at
        expr: |
          timestamp(group without (check, state, kind) (
            last_over_time(agent_gateway_check_state{check="app"}[5m]) or last_over_time(agent_gateway_incident[5m])
          ))

      - record: agent_gateway:finding:seen_at
        labels: { finding: incident }
        expr: timestamp(last_over_time(agent_gateway_incident[5m]) == 1)

      - record: agent_gateway:check_state:failing
        expr: |
          last_over_time(agent_gateway_check_state{
            state!~"ready|ok|verified|present|locked|skipped|not-approved|delayed|unknown"
          }[5m]) == 1

      # The grace period is the exporter's count of awake seconds, since `for:` would count sleep.
      # That count runs on when one failing state follows another, so a vault that was failing in another way
      # waits out its own ten minutes. A missing row after an admitted action is an incident instead.
      - record: agent_gateway:finding:seen_at
        labels: { finding: past_grace }
        expr: |
          timestamp(
              agent_gateway:check_state:failing{state=~"unavailable|missing|unverifiable"}
            unless on (job, instance, check)
              last_over_time(agent_gateway_check_failing_awake_seconds{check!~"http|ssh"}[5m]) < 600
            unless on (job, instance, check)
              max_over_time(agent_gateway:check_state:failing{check="vault", state!="unavailable"}[10m])
            unless on (job, instance, check)
              label_replace(
                last_over_time(agent_gateway_incident{kind="audit_event_missing"}[5m]) == 1,
                "check", "audit_event", "", ""
              )
          )

      # A lock hides an unexpected denial without curing it. Only a ready vault ends the finding.
      - record: agent_gateway:finding:seen_at
        labels: { finding: denial }
        expr: |
          timestamp(
              max without (state) (agent_gateway:check_state:failing{state="denied-unexpectedly"})
            or on (job, instance)
              max without (finding) (agent_gateway:finding:held{finding="denial"})
            and on (job, instance)
              last_over_time(agent_gateway_check_state{check="vault", state="ready"}[5m]) == 0
          )

      - record: agent_gateway:finding:seen_at
        labels: { finding: review }
        expr: timestamp(max without (state) (agent_gateway:check_state:failing{state="review-required"}))

      # A failed canary is an availability finding unless its stage says otherwise, so an unknown stage still notifies.
      # Only `check_class` tells a 4xx from a 5xx.
      - record: agent_gateway:finding:seen_at
        expr: |
          timestamp(
              label_replace(
                  last_over_time(agent_gateway_check_failure{failure_stage="upstream_response"}[5m]) == 1
                and on (job, instance, check)
                  last_over_time(agent_gateway_check_class{check=~"http|ssh", severity_class="configuration"}[5m]) == 1,
                "finding", "canary_configuration", "", ""
              )
            or on (job, instance, check)
              label_replace(label_replace(label_replace(
                  last_over_time(agent_gateway_check_failure{check=~"http|ssh"}[5m]) == 1
                or on (job, instance, check)
                  max without (state) (last_over_time(agent_gateway_check_state{state="failed"}[5m])) == 1,
                "finding", "canary_availability", "", ""),
                "finding", "canary_configuration", "failure_stage", "gateway_denied|tls|auth|redirect|response_schema"),
                "finding", "canary_security", "failure_stage", "host_key")
          )

      - record: agent_gateway:finding:seen_at
        labels: { finding: breach }
        expr: |
          timestamp(
            (
                agent_gateway:check_state:failing{state=~"quarantined|bypassed|broken|unfenced"}
              or
                agent_gateway:check_state:failing{state="failed"}
              and on (job, instance, check)
                agent_gateway:finding:seen_at{finding="canary_security"}
            )
            unless on (job, instance) agent_gateway:finding:seen_at{finding="incident"}
          )

      # `increase()` extrapolates, and would turn two restarts between naps into three.
      # Recoveries of the app check stand in for the counter, unless wakes explain them.
      - record: agent_gateway:app_restarts:count1h
        expr: |2
            changes(agent_gateway_app_restarts_total[1h]) - resets(agent_gateway_app_restarts_total[1h]) > 0
          or on (job, instance)
            max without (check, state) (resets(agent_gateway_check_state{check="app", state="unavailable"}[1h])) > 0
          unless on (job, instance)
            changes(agent_gateway_last_wake_timestamp_seconds[1h]) > 1
          unless on (job, instance)
            increase(agent_gateway_awake_seconds_total[1h]) < 300

      # Relaunches are rationed by the hour, so the count dips under 3 while the loop goes on.
      - record: agent_gateway:finding:seen_at
        labels: { finding: crash_loop }
        expr: |
          timestamp(
              agent_gateway:app_restarts:count1h >= 3
            or
              agent_gateway:app_restarts:count1h
            and on (job, instance)
              agent_gateway:finding:held{finding="crash_loop"}
          )

      # Twelve awake minutes without a run: a five-minute interval plus a wait for approval comes to ten.
      # In turn: a loop that stopped or never ran; the same across short naps; the finding kept after a wake until
      # the loop moves; and an allowance for a longer interval.
      - record: agent_gateway:finding:seen_at
        labels: { finding: stuck }
        expr: |
          timestamp(
            (
                agent_gateway_awake_seconds_total - min_over_time(agent_gateway_awake_seconds_total[15m]) >= 720
              and on (job, instance) (
                  changes(agent_gateway_check_last_run_timestamp_seconds{check="app"}[15m]) == 0
                or
                  agent_gateway_check_state{check="app", state="unknown"} == 1
                unless on (job, instance)
                  agent_gateway_check_last_run_timestamp_seconds{check="app"}
              )
              or
                agent_gateway_awake_seconds_total - min_over_time(agent_gateway_awake_seconds_total[3h]) >= 720
              and on (job, instance)
                changes(agent_gateway_check_last_run_timestamp_seconds{check="app"}[3h]) == 0
              or on (job, instance)
                max without (finding) (agent_gateway:finding:held{finding="stuck"})
              and on (job, instance)
                last_over_time(agent_gateway_awake_seconds_total[5m])
              unless on (job, instance)
                time() - last_over_time(agent_gateway_check_last_run_timestamp_seconds{check="app"}[5m]) < 720
            )
            unless on (job, instance)
              time() - last_over_time(agent_gateway_check_last_run_timestamp_seconds{check="app"}[5m]) - 420
                < ignoring (check) last_over_time(agent_gateway_exporter_interval_seconds[5m])
          )

      - record: agent_gateway:finding:seen_at
        labels: { finding: reload }
        expr: timestamp(last_over_time(agent_gateway_exporter_config_last_reload_successful[5m]) == 0)

      - record: agent_gateway:finding:seen_at
        labels: { finding: unwritable }
        expr: timestamp(last_over_time(agent_gateway_exporter_state_writable[5m]) == 0)

      - record: agent_gateway:finding:seen_at
        labels: { finding: overdue }
        expr: timestamp(last_over_time(agent_gateway_credentialed_overdue_seconds[5m]) > 4 * 3600)

      - record: agent_gateway:finding:seen_at
        labels: { finding: run_due }
        expr: timestamp(max without (reason) (last_over_time(agent_gateway_credentialed_run_due[5m])) == 1)

      # Step 2: hold. `topk` keeps a laptop's newest labels, so relabelling a target leaves no ghost behind.

      - record: agent_gateway:laptop:last_seen
        expr: topk by (job, instance) (1, max_over_time(agent_gateway:laptop:seen_at[30d]))

      - record: agent_gateway:finding:held
        expr: |2
            max_over_time(agent_gateway:finding:seen_at[30d])
          >= on (job, instance) group_left ()
            agent_gateway:laptop:last_seen

      # `up == 0` alone is what sleep looks like. The host is shown to be up by a scraper that runs on it,
      # or by another target with the same host name. A blackbox probe's `up` speaks only for the prober.
      - record: agent_gateway:exporter:missing
        expr: |2
            up{scraper="local"} == 0 and time() - timestamp(up{scraper="local"}) < 90
          or on (job, instance)
            max without (agent_gateway_host) (
              label_replace(
                  agent_gateway:laptop:last_seen and on (job, instance) up == 0
                or
                  agent_gateway:laptop:last_seen unless on (instance) agent_gateway:laptop:seen_at,
                "agent_gateway_host", "$1", "instance", "(.+?)(:[0-9]+)?"
              )
              and on (agent_gateway_host)
              label_replace(
                up == 1 and time() - timestamp(up) < 90 unless on (job, instance) probe_success,
                "agent_gateway_host", "$1", "instance", "(.+?)(:[0-9]+)?"
              )
            )

      # Counts minutes in which an evaluation really ran, which `for:` does not when Prometheus sleeps too.
      - record: agent_gateway:exporter:down_at
        expr: |
          timestamp(
              agent_gateway:exporter:missing
            and on (job, instance)
              count_over_time(last_over_time(agent_gateway:exporter:missing[1m])[15m:1m]) > 10
          )

      # Step 3: alerts.

      # The raw series covers a backlog that arrives late, and keeps this alert alive if a recording rule fails.
      - alert: AgentGatewayIncident
        expr: |2
            last_over_time(agent_gateway_incident[1d]) == 1
          or on (job, instance, kind)
            max without (finding) (agent_gateway:finding:held{finding="incident"})
        labels: { severity_class: security, severity: critical }
        annotations:
          summary: >-
            {{ if eq $labels.kind "vault_bypassed" }}The vault let an action through while locked
            {{- else if eq $labels.kind "vault_quarantined" }}The vault is quarantined
            {{- else if eq $labels.kind "audit_broken" }}The audit chain is broken
            {{- else if eq $labels.kind "audit_event_missing" }}An action left no audit event
            {{- else if eq $labels.kind "ssh_unfenced" }}The SSH canary account is not fenced
            {{- else if eq $labels.kind "ssh_host_key" }}The SSH canary's host key is not the trusted one
            {{- else if eq $labels.kind "incident_log_damaged" }}The exporter's incident log is damaged
            {{- else }}Security incident {{ $labels.kind }} is open{{ end }} on {{ $labels.instance }}.
          description: >-
            Stop agents on this Mac, lock the vault and keep a copy of the audit folder.
            Run `agent-gateway-exporter accept` only when you know the cause.
          runbook_url: docs/runbook.md#agentgatewayincident

      # A security state comes with an incident, unless someone has removed it from the log.
      - alert: AgentGatewayControlBreached
        expr: max without (finding) (agent_gateway:finding:held{finding="breach"})
        labels: { severity_class: security, severity: critical }
        annotations:
          summary: The {{ $labels.check }} check on {{ $labels.instance }} is {{ $labels.state }}, with no incident open.
          description: >-
            Treat it as an incident, and find out why the exporter's incident log lacks one.
            Run `agent-gateway-exporter check` on that Mac.
          runbook_url: docs/runbook.md#agentgatewaycontrolbreached

      - alert: AgentGatewayAppDown
        expr: max without (finding, state) (agent_gateway:finding:held{finding="past_grace", check="app"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The gateway app on {{ $labels.instance }} has been down for 10 awake minutes.
          description: Agents cannot act. Open the app, then run `agent-gateway-exporter doctor`.
          runbook_url: docs/runbook.md#agentgatewayappdown

      - alert: AgentGatewayMcpUnavailable
        expr: max without (finding, state) (agent_gateway:finding:held{finding="past_grace", check="mcp"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The MCP path on {{ $labels.instance }} has not answered for 10 awake minutes.
          description: Agents cannot reach the gateway. Run `agent-gateway-exporter doctor`, then restart the app.
          runbook_url: docs/runbook.md#agentgatewaymcpunavailable

      - alert: AgentGatewayVaultUnavailable
        expr: max without (finding, state) (agent_gateway:finding:held{finding="past_grace", check="vault"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The vault on {{ $labels.instance }} has given no usable answer for 10 awake minutes.
          description: Nothing shows that it still refuses actions. Restart the app, then run `agent-gateway-exporter check`.
          runbook_url: docs/runbook.md#agentgatewayvaultunavailable

      - alert: AgentGatewayDenialNotAudited
        expr: max without (finding, state) (agent_gateway:finding:held{finding="past_grace", check="audit_event"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The gateway on {{ $labels.instance }} refused a probe and wrote no audit event.
          description: Check free disk space and the audit folder's permissions, then run `agent-gateway-exporter check`.
          runbook_url: docs/runbook.md#agentgatewaydenialnotaudited

      - alert: AgentGatewayAppCrashLooping
        expr: max without (finding) (agent_gateway:finding:held{finding="crash_loop"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The gateway app on {{ $labels.instance }} restarted 3 times within an hour.
          description: Each restart locks the vault and ends approvals. Read the app's crash reports in Console.
          runbook_url: docs/runbook.md#agentgatewayappcrashlooping

      # An empty label is dropped. The stage reaches the message, and a new stage does not restart the alert.
      - alert: AgentGatewayCanaryUnavailable
        expr: |
          topk by (job, instance, check) (1,
            max without (finding) (agent_gateway:finding:held{finding="canary_availability"})
          )
        labels: { severity_class: availability, severity: warning, failure_stage: "" }
        annotations:
          summary: >-
            The {{ $labels.check }} canary from {{ $labels.instance }} failed
            {{- with $labels.failure_stage }} at stage {{ . }}{{ end }}.
          description: Check the canary host and the network, then run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewaycanaryunavailable

      - alert: AgentGatewayProbeLoopStuck
        expr: max without (finding) (agent_gateway:finding:held{finding="stuck"})
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The exporter on {{ $labels.instance }} answers scrapes but has run no check for 12 awake minutes.
          description: No control is being proved. Run `agent-gateway-exporter service status`, then restart the exporter.
          runbook_url: docs/runbook.md#agentgatewayprobeloopstuck

      # Held through sleep, until the exporter reports again.
      - alert: AgentGatewayExporterDown
        expr: |2
            max_over_time(agent_gateway:exporter:down_at[30d])
          unless on (job, instance)
            max by (job, instance) (max_over_time(agent_gateway:exporter:down_at[30d]))
              < on (job, instance) agent_gateway:laptop:last_seen
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: The exporter on {{ $labels.instance }} has been down for 10 minutes while its host was up.
          description: No control is being proved. Run `agent-gateway-exporter service status` on that Mac.
          runbook_url: docs/runbook.md#agentgatewayexporterdown

      # `last_seen` runs on for 5 minutes and `for` adds 5, which makes 5 days.
      # The wait lets a Prometheus that slept through a holiday scrape before it judges.
      - alert: AgentGatewayLaptopUnseen
        expr: time() - agent_gateway:laptop:last_seen >= 5 * 86400 - 600
        for: 5m
        labels: { severity_class: availability, severity: warning }
        annotations:
          summary: Nothing has been heard from {{ $labels.instance }} for 5 days.
          description: Ask its owner whether it is in use. If it is, check the exporter; if it is not, silence or retire it.
          runbook_url: docs/runbook.md#agentgatewaylaptopunseen

      - alert: AgentGatewayCanaryMisconfigured
        expr: |
          topk by (job, instance, check) (1,
            max without (finding) (agent_gateway:finding:held{finding="canary_configuration"})
          )
        labels: { severity_class: configuration, severity: warning, failure_stage: "" }
        annotations:
          summary: The {{ $labels.check }} canary from {{ $labels.instance }} failed at stage {{ $labels.failure_stage }}.
          description: >-
            Compare the gateway's key and host binding with the canary's set-up, then run
            `agent-gateway-exporter check --credentialed`. Never try the credential in a shell.
          runbook_url: docs/runbook.md#agentgatewaycanarymisconfigured

      - alert: AgentGatewayUnexpectedDenial
        expr: max without (finding) (agent_gateway:finding:held{finding="denial"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The vault on {{ $labels.instance }} was unlocked and refused a canary action.
          description: >-
            Find the refusal in the gateway's Activity feed and fix its cause,
            then run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewayunexpecteddenial

      - alert: AgentGatewayReviewRequired
        expr: max without (finding) (agent_gateway:finding:held{finding="review"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The target of the {{ $labels.check }} canary on {{ $labels.instance }} has changed.
          description: Run `agent-gateway-exporter accept`, and confirm only a change that you expected.
          runbook_url: docs/runbook.md#agentgatewayreviewrequired

      - alert: AgentGatewayAuditUnverifiable
        expr: max without (finding, state) (agent_gateway:finding:held{finding="past_grace", check="audit"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The audit journal on {{ $labels.instance }} could not be verified for 10 awake minutes.
          description: Tampering would go unnoticed. Run `agent-gateway-exporter doctor` to see why.
          runbook_url: docs/runbook.md#agentgatewayauditunverifiable

      - alert: AgentGatewayConfigReloadFailed
        expr: max without (finding) (agent_gateway:finding:held{finding="reload"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The exporter on {{ $labels.instance }} rejected its new config and still runs the old one.
          description: Its next start will fail. Run `agent-gateway-exporter serve --config.check` and fix what it names.
          runbook_url: docs/runbook.md#agentgatewayconfigreloadfailed

      - alert: AgentGatewayStateNotWritable
        expr: max without (finding) (agent_gateway:finding:held{finding="unwritable"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The exporter on {{ $labels.instance }} cannot write its state folder.
          description: A restart would lose incidents. Free disk space or fix the folder's permissions before restarting.
          runbook_url: docs/runbook.md#agentgatewaystatenotwritable

      - alert: AgentGatewayCredentialedRunOverdue
        expr: max without (finding) (agent_gateway:finding:held{finding="overdue"})
        labels: { severity_class: configuration, severity: warning }
        annotations:
          summary: The scheduled canary run on {{ $labels.instance }} is overdue by 4 awake, unlocked hours.
          description: Approve the exporter's card in the gateway, or run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewaycredentialedrunoverdue

      - alert: AgentGatewayCredentialedRunDue
        expr: max without (finding) (agent_gateway:finding:held{finding="run_due"})
        labels: { severity_class: informational, severity: info }
        annotations:
          summary: The canaries on {{ $labels.instance }} have not run lately, or not since something changed.
          description: Unlock the vault and run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewaycredentialedrundue
