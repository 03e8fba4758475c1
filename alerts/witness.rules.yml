# The server as off-device witness. A laptop whose journal and exporter state were rolled back together looks
# healthy to itself, but its audit head goes down here. `resets()` sees that across a gap, inside a late backlog,
# and after the journal has grown past its old head again.
groups:
  - name: agent-gateway-witness
    rules:
      # Few laptops ever accept a new baseline, so this copy is cheap to read for a month.
      - record: agent_gateway:audit_baseline:accepted_at
        expr: |
          max by (job, instance) (last_over_time(agent_gateway_audit_baseline_accepted_timestamp_seconds[6h])) > 0

      # Laptops where a person did so lately, labelled with when. The maximum is taken because wiping or
      # rolling back the state folder lowers that time, and must not start a new baseline.
      - record: agent_gateway:audit_baseline:recent
        expr: |
          count_values by (job, instance) ("baseline",
            max_over_time(agent_gateway:audit_baseline:accepted_at[31d]) > time() - 31 * 86400
          )

      # Each baseline gets its own series, so the accepted drop is excused and a later one is not.
      # Pushed data lingers, so a head from before the acceptance is kept out.
      - record: agent_gateway:audit_head_sequence:by_baseline
        expr: |
          (
              agent_gateway_audit_head_sequence
            unless
              timestamp(agent_gateway_audit_head_sequence)
                < timestamp(agent_gateway_audit_baseline_accepted_timestamp_seconds)
          )
          * on (job, instance) group_left (baseline) agent_gateway:audit_baseline:recent

      # The last clause waits one evaluation when an acceptance has landed since the rules above ran.
      - alert: AgentGatewayAuditRolledBack
        expr: |
          (
              resets(agent_gateway_audit_head_sequence[30d]) > 0
            unless on (job, instance)
              agent_gateway:audit_baseline:recent
            or
              max without (baseline) (
                  resets(agent_gateway:audit_head_sequence:by_baseline[30d]) > 0
                and on (job, instance, baseline)
                  agent_gateway:audit_baseline:recent
              )
          )
          unless on (job, instance)
            max by (job, instance) (agent_gateway_audit_baseline_accepted_timestamp_seconds)
              > (agent_gateway:audit_baseline:accepted_at or max by (job, instance) (
                  agent_gateway_audit_baseline_accepted_timestamp_seconds * 0
                ))
        labels: { severity_class: security, severity: critical }
        annotations:
          summary: The audit journal on {{ $labels.instance }} went backwards.
          description: >-
            Rows that this server witnessed are gone, even if the Mac reports a verified chain.
            Stop agents on it, keep a copy of the audit folder, and ask whether it was restored from a backup.
          runbook_url: docs/runbook.md#agentgatewayauditrolledback
