# A laptop is one pair of `job` and `instance`, and is away most of the day. So each alert has two parts:
# its condition on the laptop's last report, and an `or` that holds the alert while the laptop is silent.
# An alert's grace period is the number in its own expression. The order of rules and groups does not matter.
groups:
  # A grace period is compared with the exporter's count of awake seconds, since `for:` would count sleep.
  - name: agent-gateway-checks
    rules:
      # The newest cause, which messages quote while the laptop sleeps.
      - record: agent_gateway:check_cause:seen_at
        expr: |-
          topk by (job, instance, check) (1,
            timestamp(agent_gateway_check_cause) or max_over_time(timestamp(agent_gateway_check_cause)[5m:15s])
            or last_over_time(agent_gateway:check_cause:seen_at[1d]) and on (job, instance, check) agent_gateway:alert:held == 1
          )

      # A security failure comes with an incident, unless someone has removed it from the record.
      - alert: AgentGatewayControlBreached
        expr: |-
          (last_over_time(agent_gateway_check_state{state=~"quarantined|bypassed|unfenced|broken"}[5m]) == 1
            or last_over_time(agent_gateway_check_state{state=~"failed|missing"}[5m]) == 1
            and on (job, instance, check) last_over_time(agent_gateway_check_class{severity_class="security"}[5m]) == 1
          ) unless on (job, instance) last_over_time(agent_gateway_incident[5m]) == 1
          or on (job, instance, check, state) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayControlBreached"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: security
          severity: critical
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The {{ $labels.check }} check on {{ $labels.instance }} is {{ $labels.state }}, with no incident open
            {{- if eq $cause "vault/quarantined" }}: the gateway found its vault data changed and quarantined it.
            {{- else if eq $cause "vault/bypassed" }}: the gateway admitted an action while its vault was locked.
            {{- else if eq $cause "vault/gate_gone" }}: the gateway performed an action while its catalog showed a locked vault.
            {{- else if eq $cause "vault/acted_then_refused" }}: the gateway answered that it is locked, but wrote the two rows of an action that ran.
            {{- else if eq $cause "http/host_key" }}: the host key of the HTTP canary is not the one that the gateway trusts.
            {{- else if eq $cause "ssh/host_key" }}: the host key of the SSH canary is not the one that the gateway trusts.
            {{- else if eq $cause "ssh/command_ran" }}: the SSH canary account ran a command of our choosing.
            {{- else if eq $cause "ssh/fence_open" }}: the SSH canary reports that its key has lost a restriction.
            {{- else if eq $cause "audit/command_failed" }}: checks.audit.command reported a failure.
            {{- else if eq $cause "audit/malformed_row" }}: a journal row is malformed.
            {{- else if eq $cause "audit/oversized_row" }}: a journal row is over 1 MiB.
            {{- else if eq $cause "audit/torn_row" }}: the journal ends in the middle of a row.
            {{- else if eq $cause "audit/out_of_sequence" }}: a journal row was removed, repeated or moved.
            {{- else if eq $cause "audit/broken_link" }}: a journal row does not follow from the one before it.
            {{- else if eq $cause "audit/edited_row" }}: a journal row was edited.
            {{- else if eq $cause "audit/unsigned_row" }}: a journal row is not signed.
            {{- else if eq $cause "audit/foreign_signature" }}: a journal row is not signed by the journal's key.
            {{- else if eq $cause "audit/truncated" }}: witnessed rows were cut off the journal.
            {{- else if eq $cause "audit/rewritten" }}: the journal was rolled back and written again.
            {{- else if eq $cause "audit/replaced" }}: the journal was replaced by another chain.
            {{- else if eq $cause "audit/disappeared" }}: the witnessed journal is gone.
            {{- else if eq $cause "audit/behind_checkpoint" }}: the journal lacks the row that the gateway's checkpoint names.
            {{- else if eq $cause "audit/checkpoint_forged" }}: the gateway's checkpoint is malformed, or not signed by the journal's key.
            {{- else if eq $cause "audit/checkpoint_fell" }}: the gateway's checkpoint was replaced by an older one.
            {{- else if eq $cause "audit/checkpoint_gone" }}: the gateway's checkpoint is gone.
            {{- else if eq $cause "audit_event/action_missing" }}: the gateway performed an action without recording it.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "vault/quarantined" }}Review the warning in the app. When you know who changed the data, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "vault/bypassed" "vault/gate_gone" "vault/acted_then_refused" }}Quit the app, stop your agents and rotate the stored credentials. After the review, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "http/host_key" "ssh/host_key" }}Compare the host's line in the gateway's known_hosts file with the host keys on the server's own console. When you can explain the change, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "ssh/command_ran" "ssh/fence_open" }}Restore the set-up that `agent-gateway-exporter canary ssh` prints, replace the key, and run `agent-gateway-exporter accept`.
            {{- else if eq $cause "audit/command_failed" "audit/malformed_row" "audit/oversized_row" "audit/torn_row" "audit/out_of_sequence" "audit/broken_link" "audit/edited_row" "audit/unsigned_row" "audit/foreign_signature" "audit/truncated" "audit/rewritten" "audit/replaced" "audit/disappeared" "audit/behind_checkpoint" "audit/checkpoint_forged" "audit/checkpoint_fell" "audit/checkpoint_gone" }}Keep a copy of the gateway's audit folder and find out who changed it. Quit the app. Restore its audit folder from a backup, or move it aside. Reopen the app, unlock it and answer its warning. Only then run `agent-gateway-exporter accept`.
            {{- else if eq $cause "audit_event/action_missing" }}Stop your agents, since their actions may go unrecorded too, and reopen the app. After the review, run `agent-gateway-exporter accept`.
            {{- else }}Treat it as an incident: stop agents on this Mac and run `agent-gateway-exporter status`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewaycontrolbreached

      - alert: AgentGatewayAppDown
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="app"}[5m]) >= 600
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayAppDown"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The gateway app on {{ $labels.instance }} is down
            {{- if eq $cause "app/absent" }}: the app is not running.
            {{- else if eq $cause "app/left_closed" }}: the app is not running, and is not started while an incident is open.
            {{- else if eq $cause "app/launch_failed" }}: the app is not running, and the system could not start it.
            {{- else if eq $cause "app/did_not_stay_up" }}: the app was started and did not stay up.
            {{- else if eq $cause "app/launch_limit" }}: the app is not running, and was already started three times this hour.
            {{- else if eq $cause "app/lookup_failed" }}: the process lookup (pgrep) failed.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "app/absent" }}Open the app, or check gateway.app_name.
            {{- else if eq $cause "app/left_closed" }}Review the incident, and open the app yourself when it is safe.
            {{- else if eq $cause "app/launch_failed" }}Open the app yourself, and check that gateway.app_name is the name of an installed app.
            {{- else if eq $cause "app/did_not_stay_up" "app/launch_limit" }}Open the app yourself, and look for a crash report in Console.
            {{- else if eq $cause "app/lookup_failed" }}Run `agent-gateway-exporter doctor`.
            {{- else }}Open the app, then run `agent-gateway-exporter doctor`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayappdown

      - alert: AgentGatewayMcpUnavailable
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="mcp"}[5m]) >= 600
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayMcpUnavailable"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}Agents on {{ $labels.instance }} cannot reach the gateway
            {{- if eq $cause "mcp/empty_catalog" }}: `sp mcp` runs, but the app does not answer it.
            {{- else if eq $cause "mcp/cannot_start" }}: `sp` could not be started.
            {{- else if eq $cause "mcp/no_handshake" }}: `sp mcp` did not answer the handshake.
            {{- else if eq $cause "mcp/timeout" }}: `sp mcp` did not answer in time.
            {{- else if eq $cause "mcp/exited" }}: `sp mcp` exited before it answered.
            {{- else if eq $cause "mcp/garbage" }}: `sp mcp` printed something that is not an MCP reply.
            {{- else if eq $cause "mcp/flood" }}: `sp mcp` printed more than any reply needs.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "mcp/empty_catalog" }}Open the app, and check that gateway.home is its home folder.
            {{- else if eq $cause "mcp/cannot_start" }}Check the path in gateway.sp.
            {{- else if eq $cause "mcp/no_handshake" }}Update Sallyport to 0.8.15 or later.
            {{- else if eq $cause "mcp/timeout" "mcp/exited" }}Quit and reopen the app. If that does not help, run `agent-gateway-exporter doctor`.
            {{- else if eq $cause "mcp/garbage" "mcp/flood" }}Run `agent-gateway-exporter doctor`.
            {{- else }}Run `agent-gateway-exporter doctor`, then quit and reopen the app.{{ end }}
          runbook_url: docs/runbook.md#agentgatewaymcpunavailable

      - alert: AgentGatewayVaultUnavailable
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="vault"}[5m]) >= 600
            and on (job, instance) last_over_time(agent_gateway_check_state{check="vault", state="unavailable"}[5m]) == 1
            unless on (job, instance) max_over_time(agent_gateway_check_class{check="vault", severity_class!="availability"}[10m]) == 1
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayVaultUnavailable"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The vault on {{ $labels.instance }} gives no usable answer
            {{- if eq $cause "vault/unreachable" }}: the gateway cannot be reached.
            {{- else if eq $cause "vault/no_answer" }}: the gateway did not answer the vault probe.
            {{- else if eq $cause "vault/unexpected_answer" }}: the answer to the vault probe was not one that this exporter knows.
            {{- else if eq $cause "vault/no_refusal" }}: the vault says that it is locked, but a real action did not get the locked refusal.
            {{- else if eq $cause "vault/contradicted" }}: the gateway answers as if unlocked, but lists its tools as a locked vault does.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "vault/unreachable" }}Mend the app and the MCP path first.
            {{- else if eq $cause "vault/no_answer" }}Quit and reopen the app. If that does not help, run `agent-gateway-exporter doctor`.
            {{- else if eq $cause "vault/unexpected_answer" }}Update the exporter, then run `agent-gateway-exporter doctor`.
            {{- else if eq $cause "vault/no_refusal" }}Look up the action in the gateway's Activity feed, and quit and reopen the app.
            {{- else if eq $cause "vault/contradicted" }}Without unlocking the vault, run `agent-gateway-exporter check --credentialed`, which settles it. If no canary is configured, quit and reopen the app.
            {{- else }}Quit and reopen the app, then run `agent-gateway-exporter check`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayvaultunavailable

      - alert: AgentGatewayDenialNotAudited
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="audit_event"}[5m]) >= 600
            and on (job, instance) last_over_time(agent_gateway_check_state{check="audit_event", state="missing"}[5m]) == 1
            unless on (job, instance) last_over_time(agent_gateway_incident{kind="audit_event_missing"}[5m]) == 1
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayDenialNotAudited"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The gateway on {{ $labels.instance }} left a refusal out of its journal
            {{- if eq $cause "audit_event/denial_missing" }}: a call that the gateway turned down is not on record in the journal.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "audit_event/denial_missing" }}Check for a full disk, then quit and reopen the app.
            {{- else }}Check free disk space and the audit folder's permissions, then run `agent-gateway-exporter check`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewaydenialnotaudited

      - alert: AgentGatewayUpstreamMissing
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="upstream"}[5m]) >= 600
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayUpstreamMissing"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The gateway on {{ $labels.instance }} does not list an expected MCP server
            {{- if eq $cause "upstream/not_listed" }}: the gateway does not list an upstream server that the config names.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "upstream/not_listed" }}Look at that server in the app, and check its name in checks.upstreams. A server that asks for approval on each call is never listed.
            {{- else }}Look at the server's state in the app, and at its name in checks.upstreams.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayupstreammissing

      # A lock hides an unexpected denial without curing it. Only a ready vault ends the alert.
      - alert: AgentGatewayUnexpectedDenial
        expr: |-
          max without (state) (last_over_time(agent_gateway_check_state{check="vault", state="denied-unexpectedly"}[5m]) == 1)
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayUnexpectedDenial"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="vault", state="ready"}[5m]) == 1
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The gateway on {{ $labels.instance }} refused an action that it should perform
            {{- if eq $cause "vault/denied" }}: the vault is unlocked, but the gateway refused the last canary action.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "vault/denied" }}Find the refusal in the gateway's Activity feed, mend its cause, and run `agent-gateway-exporter check --credentialed`.
            {{- else }}Find the refusal in the gateway's Activity feed and fix its cause, then run `agent-gateway-exporter check --credentialed`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayunexpecteddenial

      - alert: AgentGatewayAuthorizationWeakened
        expr: |-
          max without (state) (last_over_time(agent_gateway_check_state{check="authorization", state="weakened"}[5m]) == 1)
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayAuthorizationWeakened"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The gateway on {{ $labels.instance }} asks for less approval than it should
            {{- if eq $cause "authorization/approval_off" }}: the gateway admitted an action without approval, because session approval is off.
            {{- else if eq $cause "authorization/allowlisted" }}: the gateway admitted an action without approval, because its allowlist has this exporter's node.
            {{- else if eq $cause "authorization/not_per_call" }}: the gateway admitted an action on a session approval, where the config declares one for each call.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "authorization/approval_off" }}Turn session approval on in the app or, if you mean it to be off, set credentialed.approval to none. Then run `agent-gateway-exporter check --credentialed`.
            {{- else if eq $cause "authorization/allowlisted" }}Take node off the allowlist in the app, since it admits every Node script. Then run `agent-gateway-exporter check --credentialed`.
            {{- else if eq $cause "authorization/not_per_call" }}Turn on approval per call for that canary's key in the app, or set credentialed.approval to session. Then run `agent-gateway-exporter check --credentialed`.
            {{- else }}Turn approvals back on in the app, or make credentialed.approval say what you intend.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayauthorizationweakened

      - alert: AgentGatewayAuditUnverifiable
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check="audit"}[5m]) >= 600
            and on (job, instance) last_over_time(agent_gateway_check_state{check="audit", state="unverifiable"}[5m]) == 1
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayAuditUnverifiable"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- "" }}The audit journal on {{ $labels.instance }} cannot be verified
            {{- if eq $cause "audit/never_seen" }}: there is no audit journal.
            {{- else if eq $cause "audit/empty" }}: the audit journal has no rows yet.
            {{- else if eq $cause "audit/unreadable" }}: the audit journal cannot be read.
            {{- else if eq $cause "audit/write_in_progress" }}: the last row of the journal is not complete yet.
            {{- else if eq $cause "audit/witness_damaged" }}: the exporter's record of the journal is damaged or gone.
            {{- else if eq $cause "audit/other_journal" }}: gateway.home is not the home whose journal was witnessed.
            {{- else if eq $cause "audit/other_checkpoint" }}: there is no checkpoint at gateway.checkpoint, although one was seen elsewhere.
            {{- else if eq $cause "audit/checkpoint_unreadable" }}: the gateway's checkpoint cannot be read.
            {{- else if eq $cause "audit/checkpoint_unknown" }}: the gateway's checkpoint has a newer format than this exporter knows.
            {{- else if eq $cause "audit/command_cannot_run" }}: checks.audit.command could not run to its end.
            {{- else if eq $cause "audit/command_timeout" }}: checks.audit.command timed out.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if eq $cause "audit/never_seen" }}Open the app once, and check gateway.home.
            {{- else if eq $cause "audit/empty" }}Unlock the vault once, which writes a row.
            {{- else if eq $cause "audit/unreadable" }}Run the exporter as the user who runs the app, and check gateway.home.
            {{- else if eq $cause "audit/write_in_progress" }}Check again in a few seconds.
            {{- else if eq $cause "audit/witness_damaged" }}Restore record.db in the state folder from a backup or, to trust the journal as it is now, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "audit/other_journal" }}Mend gateway.home or, if the gateway has moved, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "audit/other_checkpoint" }}Mend gateway.checkpoint or, if the gateway has moved, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "audit/checkpoint_unreadable" }}Run the exporter as the user who runs the app, and check gateway.checkpoint.
            {{- else if eq $cause "audit/checkpoint_unknown" }}Update the exporter. Until then, gateway.checkpoint: false turns this part off.
            {{- else if eq $cause "audit/command_cannot_run" }}Run `agent-gateway-exporter doctor`.
            {{- else if eq $cause "audit/command_timeout" }}Raise checks.audit.timeout_seconds, or remove the command.
            {{- else }}Run `agent-gateway-exporter doctor` to see why. Until then, tampering would go unnoticed.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayauditunverifiable

      - alert: AgentGatewayCheckUnavailable
        expr: |-
          last_over_time(agent_gateway_check_failing_awake_seconds{check!~"app|mcp|vault|audit_event|upstream|http|ssh"}[5m]) >= 600
            and on (job, instance, check) last_over_time(agent_gateway_check_class{check!~"app|mcp|vault|audit_event|upstream|http|ssh", severity_class="availability"}[5m]) == 1
          or on (job, instance, check) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCheckUnavailable"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: The {{ $labels.check }} check on {{ $labels.instance }} is failing.
          description: Run `agent-gateway-exporter status` on that Mac.
          runbook_url: docs/runbook.md#agentgatewaycheckunavailable

      - alert: AgentGatewayCheckMisconfigured
        expr: |-
          last_over_time(agent_gateway_check_class{check!~"vault|authorization|audit|http|ssh", severity_class="configuration"}[5m]) == 1
          or on (job, instance, check) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCheckMisconfigured"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The {{ $labels.check }} check on {{ $labels.instance }} found a fault in the set-up.
          description: Run `agent-gateway-exporter status` on that Mac.
          runbook_url: docs/runbook.md#agentgatewaycheckmisconfigured

  # One alert for each canary. Where a canary's own series are missing, those of its check stand in.
  - name: agent-gateway-canaries
    rules:
      - record: agent_gateway:canary_cause:seen_at
        expr: |-
          topk by (job, instance, canary) (1,
            timestamp(agent_gateway_canary_cause) or max_over_time(timestamp(agent_gateway_canary_cause)[5m:15s])
            or last_over_time(agent_gateway:canary_cause:seen_at[1d]) and on (job, instance, canary) agent_gateway:alert:held == 1
          )

      - record: agent_gateway:canary:state
        expr: |-
          max without (channel) (label_replace(last_over_time(agent_gateway_canary_state{state=~"failed|review-required"}[5m]), "check", "$1", "channel", "(.+)"))
          or on (job, instance, check) last_over_time(agent_gateway_check_state{check=~"http|ssh", state=~"failed|review-required"}[5m])

      - record: agent_gateway:canary:failed
        labels:
          severity_class: availability
        expr: |-
          agent_gateway:canary:state{state="failed"} and on (job, instance, canary) agent_gateway:canary_cause:seen_at{severity_class="availability"}
          or agent_gateway:canary:state{state="failed"} unless on (job, instance, check) last_over_time(agent_gateway_check_class{check=~"http|ssh", severity_class!="availability"}[15m]) == 1
            unless on (job, instance, canary) agent_gateway:canary_cause:seen_at
          or agent_gateway:canary:state{state="failed"} * 0

      - record: agent_gateway:canary:failed
        labels:
          severity_class: configuration
        expr: |-
          agent_gateway:canary:state{state="failed"} and on (job, instance, canary) agent_gateway:canary_cause:seen_at{severity_class="configuration"}
          or agent_gateway:canary:state{state="failed"} and on (job, instance, check) last_over_time(agent_gateway_check_class{check=~"http|ssh", severity_class="configuration"}[15m]) == 1
            unless on (job, instance, canary) agent_gateway:canary_cause:seen_at
          or agent_gateway:canary:state{state="failed"} * 0

      - record: agent_gateway:canary:failing_awake_seconds
        expr: |-
          max by (job, instance, canary) (last_over_time(agent_gateway_canary_failing_awake_seconds[5m]))
          or on (job, instance, canary) max by (job, instance, canary) (agent_gateway:canary:state{state="failed"} * on (job, instance, check) group_left ()
            max by (job, instance, check) (last_over_time(agent_gateway_check_failing_awake_seconds{check=~"http|ssh"}[5m])))

      - alert: AgentGatewayCanaryUnavailable
        expr: |-
          max without (state, severity_class) (agent_gateway:canary:failed{severity_class="availability"}) == 1
            and on (job, instance, canary) (agent_gateway:canary:failing_awake_seconds >= 600)
          or on (job, instance, check, canary) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCanaryUnavailable"}[1d]) == 1
            unless on (job, instance) (agent_gateway:canary:failed and on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m]))
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- "" }}The canary {{ or $labels.canary $labels.check }} failed from {{ $labels.instance }}
            {{- if eq $cause "http/mcp" }} at stage mcp: the MCP path failed during the HTTP canary action.
            {{- else if eq $cause "http/no_approver" "ssh/no_approver" }} at stage approval: the gateway had no way to ask for approval.
            {{- else if eq $cause "http/gateway_error" }} at stage gateway_error: the gateway failed during the HTTP canary action, which may have run.
            {{- else if eq $cause "http/dns" }} at stage dns: the host name of the HTTP canary did not resolve.
            {{- else if eq $cause "http/connect" }} at stage connect: the HTTP canary did not accept a connection.
            {{- else if eq $cause "http/timeout" }} at stage timeout: the HTTP canary did not answer in time.
            {{- else if eq $cause "http/transport" }} at stage transport: the gateway could not reach the HTTP canary, for a cause that it did not name.
            {{- else if eq $cause "http/wrong_status" }} at stage upstream_response: the HTTP canary answered with an error or an unexpected status.
            {{- else if eq $cause "ssh/mcp" }} at stage mcp: the MCP path failed during the SSH canary action.
            {{- else if eq $cause "ssh/gateway_error" }} at stage gateway_error: the gateway failed during the SSH canary action, which may have run.
            {{- else if eq $cause "ssh/dns" }} at stage dns: the host name of the SSH canary did not resolve.
            {{- else if eq $cause "ssh/connect" }} at stage connect: the SSH canary did not accept a connection.
            {{- else if eq $cause "ssh/timeout" }} at stage timeout: the SSH canary did not answer in time.
            {{- else if eq $cause "ssh/transport" }} at stage transport: the gateway could not reach the SSH canary, for a cause that it did not name.
            {{- else if eq $cause "ssh/exit_status" }} at stage upstream_response: the SSH canary's forced command failed.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- if eq $cause "http/mcp" "ssh/mcp" }}Run `agent-gateway-exporter doctor`.
            {{- else if eq $cause "http/no_approver" "ssh/no_approver" }}Reopen the app and run `agent-gateway-exporter check --credentialed`.
            {{- else if eq $cause "http/gateway_error" "http/transport" "ssh/gateway_error" "ssh/transport" }}Look up the action in the gateway's Activity feed.
            {{- else if eq $cause "http/dns" "ssh/dns" }}Check the name, its DNS record and this Mac's network or VPN.
            {{- else if eq $cause "http/connect" "ssh/connect" }}Check that the service runs, and that its port is open to this Mac.
            {{- else if eq $cause "http/timeout" "ssh/timeout" }}Check the canary host's load and the network path to it.
            {{- else if eq $cause "http/wrong_status" }}Read the logs of the canary and of any proxy in front of it.
            {{- else if eq $cause "ssh/exit_status" }}Check on the canary host that the command exists, can write its log, and that the account's shell can run it.
            {{- else }}Check the canary host and the network, then run `agent-gateway-exporter check --credentialed`.{{ end }}
          runbook_url: docs/runbook.md#agentgatewaycanaryunavailable

      - alert: AgentGatewayCanaryMisconfigured
        expr: |-
          max without (state, severity_class) (agent_gateway:canary:failed{severity_class="configuration"}) == 1
          or on (job, instance, check, canary) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCanaryMisconfigured"}[1d]) == 1
            unless on (job, instance) (agent_gateway:canary:failed and on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m]))
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- "" }}The canary {{ or $labels.canary $labels.check }} failed from {{ $labels.instance }}
            {{- if eq $cause "http/declined" }} at stage gateway_denied: the HTTP canary action was declined on its approval card.
            {{- else if eq $cause "http/blocked" }} at stage gateway_denied: the gateway's network guard blocked the HTTP canary.
            {{- else if eq $cause "http/unknown_host" }} at stage gateway_denied: the gateway has no host under the alias of the HTTP canary.
            {{- else if eq $cause "http/refused" }} at stage gateway_denied: the gateway refused the HTTP canary action with the vault unlocked.
            {{- else if eq $cause "http/tls" }} at stage tls: TLS to the HTTP canary failed.
            {{- else if eq $cause "http/auth" }} at stage auth: the HTTP canary refused the key.
            {{- else if eq $cause "http/unknown_host_key" }} at stage auth: the gateway has no host key stored for the HTTP canary, and is set not to trust one on first use.
            {{- else if eq $cause "http/repeated_receipt" }} at stage response_schema: the HTTP canary gave a receipt that it has given before, so the reply is cached or canned.
            {{- else if eq $cause "http/wrong_reply" }} at stage response_schema: the reply is not that of the HTTP canary.
            {{- else if eq $cause "http/redirect" }} at stage redirect: the HTTP canary answered with a redirect or from another URL.
            {{- else if eq $cause "http/credential_refused" }} at stage upstream_response: the HTTP canary refused the credential (401 or 403).
            {{- else if eq $cause "http/open_to_anyone" }} at stage upstream_response: the HTTP canary also accepts a call with no credential, so its receipt proves nothing.
            {{- else if eq $cause "http/client_error" }} at stage upstream_response: the HTTP canary rejected the request.
            {{- else if eq $cause "ssh/declined" }} at stage gateway_denied: the SSH canary action was declined on its approval card.
            {{- else if eq $cause "ssh/blocked" }} at stage gateway_denied: the gateway's network guard blocked the SSH canary.
            {{- else if eq $cause "ssh/unknown_host" }} at stage gateway_denied: the gateway has no host under the alias of the SSH canary.
            {{- else if eq $cause "ssh/refused" }} at stage gateway_denied: the gateway refused the SSH canary action with the vault unlocked.
            {{- else if eq $cause "ssh/tls" }} at stage tls: TLS to the SSH canary failed.
            {{- else if eq $cause "ssh/auth" }} at stage auth: the SSH canary refused the key.
            {{- else if eq $cause "ssh/unknown_host_key" }} at stage auth: the gateway has no host key stored for the SSH canary, and is set not to trust one on first use.
            {{- else if eq $cause "ssh/repeated_receipt" }} at stage response_schema: the SSH canary gave a receipt that it has given before, so the reply is cached or canned.
            {{- else if eq $cause "ssh/wrong_reply" }} at stage response_schema: the reply is not that of the SSH canary.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- if eq $cause "http/declined" "ssh/declined" }}If that was a slip, run `agent-gateway-exporter check --credentialed`.
            {{- else if eq $cause "http/blocked" "ssh/blocked" }}A private address needs a key bound to its host. Check the key's bound hosts in the app.
            {{- else if eq $cause "http/unknown_host" "ssh/unknown_host" }}Give target_alias the name that the host has in the app's SSH hosts.
            {{- else if eq $cause "http/refused" "ssh/refused" }}Look up the action in the gateway's Activity feed.
            {{- else if eq $cause "http/tls" "ssh/tls" }}Check the certificate's name, dates and issuer, and that the URL is https.
            {{- else if eq $cause "http/auth" "ssh/auth" }}Check the user and key of the host in the app against the account's authorized_keys line.
            {{- else if eq $cause "http/unknown_host_key" "ssh/unknown_host_key" }}Add the server's key to the gateway's known_hosts file, or let the host trust on first use in the app.
            {{- else if eq $cause "http/repeated_receipt" "ssh/repeated_receipt" }}Take any cache out of its way, and see that the canary makes a new id for each request.
            {{- else if eq $cause "http/wrong_reply" "ssh/wrong_reply" }}Check that the target is the canary and no proxy or portal page, and that expected_check matches it.
            {{- else if eq $cause "http/redirect" }}Put the canary's final URL in the config, and take any login page or redirect out of its way.
            {{- else if eq $cause "http/credential_refused" }}Check in the app that the canary key is bound to this host, then read the refusal reason in the canary's log. Keep the secret out of any shell.
            {{- else if eq $cause "http/open_to_anyone" }}Use `agent-gateway-exporter canary http` as the target, and see that no proxy adds the credential.
            {{- else if eq $cause "http/client_error" }}Check the URL's path, and that any proxy passes POST on.
            {{- else }}Compare the gateway's key and host binding with the canary's set-up. Never try the credential in a shell.{{ end }}
          runbook_url: docs/runbook.md#agentgatewaycanarymisconfigured

      - alert: AgentGatewayReviewRequired
        expr: |-
          max without (state) (agent_gateway:canary:state{state="review-required"}) == 1
          or on (job, instance, check, canary) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayReviewRequired"}[1d]) == 1
            unless on (job, instance) (agent_gateway:canary:state and on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m]))
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- "" }}The canary {{ or $labels.canary $labels.check }} on {{ $labels.instance }} awaits review
            {{- if eq $cause "http/target_changed" }}: the target of the HTTP canary is not the one that was pinned.
            {{- else if eq $cause "http/pins_damaged" "ssh/pins_damaged" }}: the record of pinned targets is damaged or gone.
            {{- else if eq $cause "ssh/target_changed" }}: the target of the SSH canary is not the one that was pinned.
            {{- else }}.{{ end }}
          description: |-
            {{ $cause := "" }}
            {{- range printf "{job=%q, instance=%q, canary=%q}" $labels.job $labels.instance $labels.canary
              | printf "topk(1, timestamp(agent_gateway_canary_cause%[1]s) or agent_gateway:canary_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- if not $cause }}
            {{- range printf "{job=%q, instance=%q, check=%q}" $labels.job $labels.instance $labels.check
              | printf "topk(1, timestamp(agent_gateway_check_cause%[1]s) or agent_gateway:check_cause:seen_at%[1]s)" | query }}
            {{- $cause = printf "%s/%s" $labels.check .Labels.cause }}{{ end }}
            {{- end }}
            {{- if eq $cause "http/target_changed" "ssh/target_changed" }}If you meant to change it, run `agent-gateway-exporter accept`.
            {{- else if eq $cause "http/pins_damaged" "ssh/pins_damaged" }}Check the targets in the config, then run `agent-gateway-exporter accept`.
            {{- else }}Run `agent-gateway-exporter accept`, and confirm only a change that you expected.{{ end }}
          runbook_url: docs/runbook.md#agentgatewayreviewrequired

  # What the exporter reports about the app and about itself.
  - name: agent-gateway-exporter
    rules:
      # The lower of two counts: `increase` extrapolates, and in VictoriaMetrics a first sample is a change.
      - record: agent_gateway:app_restarts:count
        labels:
          source: counter
        expr: |-
          changes(agent_gateway_app_restarts_total[1h]) - resets(agent_gateway_app_restarts_total[1h])
            < increase(agent_gateway_app_restarts_total[1h])
          or increase(agent_gateway_app_restarts_total[1h])

      # Recoveries of the app check stand in for the counter, unless wakes explain them.
      - record: agent_gateway:app_restarts:count
        labels:
          source: check
        expr: |-
          max without (check, state) (resets(agent_gateway_check_state{check="app", state="unavailable"}[1h])) > 0
          unless on (job, instance) changes(agent_gateway_last_wake_timestamp_seconds[1h]) > 1
          unless on (job, instance) increase(agent_gateway_awake_seconds_total[1h]) < 300

      # The exporter limits its relaunches, so the count dips while the loop goes on. Only a count of 0 ends it.
      - alert: AgentGatewayAppCrashLooping
        expr: |-
          max without (source) (agent_gateway:app_restarts:count) >= 3
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayAppCrashLooping"}[1d]) == 1
            unless on (job, instance) (last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m]) unless on (job, instance) agent_gateway:app_restarts:count > 0)
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: The gateway app on {{ $labels.instance }} keeps restarting.
          description: Read the app's crash reports in Console. Each restart locks the vault and ends approvals.
          runbook_url: docs/runbook.md#agentgatewayappcrashlooping

      # For a laptop that reports no idle time: a loop that stopped or never ran, and the same across naps.
      - record: agent_gateway:loop:stalled
        labels:
          window: 15m
        expr: |-
          agent_gateway_awake_seconds_total - min_over_time(agent_gateway_awake_seconds_total[15m]) >= 720
          and on (job, instance) (changes(agent_gateway_check_last_run_timestamp_seconds{check="app"}[15m]) == 0
            or agent_gateway_check_state{check="app", state="unknown"} == 1 unless on (job, instance) agent_gateway_check_last_run_timestamp_seconds{check="app"})
          unless on (job, instance) time() - last_over_time(agent_gateway_check_last_run_timestamp_seconds{check="app"}[5m]) - 420 < ignoring (check) agent_gateway_exporter_interval_seconds

      - record: agent_gateway:loop:stalled
        labels:
          window: 3h
        expr: |-
          agent_gateway_awake_seconds_total - min_over_time(agent_gateway_awake_seconds_total[3h]) >= 720
          and on (job, instance) changes(agent_gateway_check_last_run_timestamp_seconds{check="app"}[3h]) == 0
          unless on (job, instance) time() - last_over_time(agent_gateway_check_last_run_timestamp_seconds{check="app"}[5m]) - 420 < ignoring (check) agent_gateway_exporter_interval_seconds

      - alert: AgentGatewayProbeLoopStuck
        expr: |-
          last_over_time(agent_gateway_exporter_loop_idle_awake_seconds[5m]) - last_over_time(agent_gateway_exporter_stale_after_seconds[5m]) >= 600
          or (max without (window) (agent_gateway:loop:stalled) or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayProbeLoopStuck"}[1d]) == 1)
            unless on (job, instance) (last_over_time(agent_gateway_exporter_loop_idle_awake_seconds[5m]) or time() - last_over_time(agent_gateway_check_last_run_timestamp_seconds{check="app"}[5m]) < 720)
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} is running, but its checks have stopped.
          description: Run `agent-gateway-exporter service status`, then restart the exporter.
          runbook_url: docs/runbook.md#agentgatewayprobeloopstuck

      - alert: AgentGatewayConfigReloadFailed
        expr: |-
          last_over_time(agent_gateway_exporter_config_last_reload_successful[5m]) == 0
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayConfigReloadFailed"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} rejected its new config and still runs the old one.
          description: Run `agent-gateway-exporter serve --config.check` and fix what it names, or the next start will fail.
          runbook_url: docs/runbook.md#agentgatewayconfigreloadfailed

      - alert: AgentGatewayStateNotWritable
        expr: |-
          last_over_time(agent_gateway_exporter_state_writable[5m]) == 0
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayStateNotWritable"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} cannot write its state folder.
          description: Free disk space or fix the folder's permissions. A restart before that would lose incidents.
          runbook_url: docs/runbook.md#agentgatewaystatenotwritable

      # Counts the minutes in which the laptop reported the failure, so a sleep adds none.
      - alert: AgentGatewayNotifierFailing
        expr: |-
          last_over_time(agent_gateway_exporter_notifier_failing[5m]) == 1 and on (job, instance, notifier) (
            sum_over_time(last_over_time(agent_gateway_exporter_notifier_failing[1m])[10m:1m]) > 5
            or last_over_time(agent_gateway:alert:held{alertname="AgentGatewayNotifierFailing"}[1d]) == 1)
          or on (job, instance, notifier) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayNotifierFailing"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} cannot deliver notices by {{ $labels.notifier }}.
          description: Run `agent-gateway-exporter doctor --notify` to see why.
          runbook_url: docs/runbook.md#agentgatewaynotifierfailing

      # Counts the minutes in which the laptop reported the failure, so a sleep adds none.
      - alert: AgentGatewayOtlpFailing
        expr: |-
          last_over_time(agent_gateway_exporter_otlp_failing[5m]) == 1 and on (job, instance, signal) (
            sum_over_time(last_over_time(agent_gateway_exporter_otlp_failing[1m])[10m:1m]) > 5
            or last_over_time(agent_gateway:alert:held{alertname="AgentGatewayOtlpFailing"}[1d]) == 1)
          or on (job, instance, signal) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayOtlpFailing"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} cannot send its {{ $labels.signal }} over OTLP.
          description: Run `agent-gateway-exporter doctor` to see why.
          runbook_url: docs/runbook.md#agentgatewayotlpfailing

      - alert: AgentGatewayCredentialedRunOverdue
        expr: |-
          last_over_time(agent_gateway_credentialed_overdue_seconds[5m]) > 14400
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCredentialedRunOverdue"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: configuration
          severity: warning
        annotations:
          summary: The scheduled canary run on {{ $labels.instance }} is overdue.
          description: Approve the exporter's card in the gateway, or run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewaycredentialedrunoverdue

      - alert: AgentGatewayCredentialedRunDue
        expr: |-
          max without (reason) (last_over_time(agent_gateway_credentialed_run_due[5m])) == 1
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayCredentialedRunDue"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: informational
          severity: info
        annotations:
          summary: The canaries on {{ $labels.instance }} have not run lately, or not since something changed.
          description: Unlock the vault and run `agent-gateway-exporter check --credentialed`.
          runbook_url: docs/runbook.md#agentgatewaycredentialedrundue

  # What the server remembers while a laptop is away.
  - name: agent-gateway-memory
    rules:
      - record: agent_gateway:laptop:seen_at
        expr: |-
          time() * group without (check, state, kind) (
            last_over_time(agent_gateway_check_state{check="app"}[5m]) or last_over_time(agent_gateway_incident[5m])
          )

      # `topk` keeps a laptop's newest labels, so relabelling a target leaves no ghost behind.
      - record: agent_gateway:laptop:last_seen
        expr: |-
          topk by (job, instance) (1,
            max_over_time(agent_gateway:laptop:seen_at[2h]) or max_over_time(agent_gateway:laptop:seen_at:hourly[30d])
          )

      # 1 while an alert fires, and 0 once its laptop has reported without it.
      # The age limit is for vmalert, which writes no stale marker when an alert ends.
      - record: agent_gateway:alert:held
        expr: |-
          group without (alertstate, alertgroup, severity, severity_class) (
            ALERTS{alertname=~"AgentGateway.+", alertstate="firing"} and on (job, instance) agent_gateway:laptop:last_seen
            unless (time() - timestamp(ALERTS) > 150 and on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m]))
          )
          or 0 * (last_over_time(agent_gateway:alert:held[1d]) == 1) and on (job, instance) time() - agent_gateway:laptop:last_seen < 360

  # What follows from silence.
  - name: agent-gateway-absence
    rules:
      # A blackbox probe's `up` speaks only for the prober.
      - record: agent_gateway:host:up_at
        expr: |-
          max by (agent_gateway_host) (
            label_replace(timestamp(up) and up == 1 unless on (job, instance) probe_success, "agent_gateway_host", "$1", "instance", "(.+?)(:[0-9]+)?")
          )

      # `up == 0` alone is what sleep looks like. The host is shown to be up by a scraper that runs on it,
      # or by another target with the same host name.
      - record: agent_gateway:exporter:missing
        expr: |-
          up{scraper="local"} == 0 and time() - timestamp(up{scraper="local"}) < 90
          or on (job, instance) max without (agent_gateway_host) (label_replace(
            agent_gateway:laptop:last_seen and on (job, instance) up == 0 or agent_gateway:laptop:last_seen unless on (instance) agent_gateway:laptop:seen_at,
            "agent_gateway_host", "$1", "instance", "(.+?)(:[0-9]+)?")
            and on (agent_gateway_host) time() - agent_gateway:host:up_at < 150)

      # Counts minutes in which an evaluation really ran, which `for:` does not when Prometheus sleeps too.
      - alert: AgentGatewayExporterDown
        expr: |-
          agent_gateway:exporter:missing
            and on (job, instance) count_over_time(last_over_time(agent_gateway:exporter:missing[1m])[15m:1m]) > 10
          or on (job, instance) last_over_time(agent_gateway:alert:held{alertname="AgentGatewayExporterDown"}[1d]) == 1
            unless on (job, instance) last_over_time(agent_gateway_check_state{check="app", state="ready"}[5m])
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: The exporter on {{ $labels.instance }} is down while its host is up.
          description: Run `agent-gateway-exporter service status` on that Mac.
          runbook_url: docs/runbook.md#agentgatewayexporterdown

      # `last_seen` runs on for 5 minutes and `for` adds 5, hence the 600.
      # The wait lets a Prometheus that slept through a holiday scrape before it judges.
      - alert: AgentGatewayLaptopUnseen
        expr: time() - agent_gateway:laptop:last_seen >= 5 * 86400 - 600
        for: 5m
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has stopped reporting."
          description: Ask its owner whether it is in use. If it is, check the exporter; if it is not, silence or retire it.
          runbook_url: docs/runbook.md#agentgatewaylaptopunseen

      # Record agent_gateway:laptop:expected yourself, with one series for each `instance`.
      - alert: AgentGatewayLaptopNeverSeen
        expr: agent_gateway:laptop:expected unless on (instance) agent_gateway:laptop:last_seen
        for: 5d
        labels:
          severity_class: availability
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is expected, but has never reported."
          description: Install the exporter on it and check its `instance` label, or take it off the list of expected laptops.
          runbook_url: docs/runbook.md#agentgatewaylaptopneverseen

      - alert: AgentGatewayWatchdog
        expr: vector(1)
        labels:
          severity_class: informational
          severity: info
        annotations:
          summary: The alert rules are being evaluated.
          description: Nothing. This alert always fires, so that a dead man's switch can tell when it stops.
          runbook_url: docs/runbook.md#agentgatewaywatchdog
