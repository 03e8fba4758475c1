# Replace the three webhook URLs with your own destinations. Until then nobody is told.
route:
  # An alert with no known class goes to a person rather than nowhere.
  receiver: availability
  group_by: [severity_class, job, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 1d
  routes:
    - matchers: [alertname = AgentGatewayWatchdog]
      receiver: watchdog
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 5m

    - matchers: [severity_class = security]
      receiver: security
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 4h

    - matchers: [severity_class = availability]
      receiver: availability
      routes:
        # Laptops share their canaries, so one outage is one notification. They find it at different times,
        # hence the slow updates.
        - matchers: [alertname = AgentGatewayCanaryUnavailable]
          group_by: [alertname, canary]
          group_interval: 1h

    - matchers: [severity_class = configuration]
      receiver: configuration
      repeat_interval: 1d

    - matchers: [severity_class = informational]
      receiver: informational

# What a long-gone laptop last reported is not worth a daily reminder. Nothing inhibits a security alert.
inhibit_rules:
  - source_matchers: [alertname = AgentGatewayLaptopUnseen]
    target_matchers: [alertname =~ "AgentGateway.+", alertname != AgentGatewayLaptopUnseen, severity_class != security]
    equal: [job, instance]

# When Prometheus sleeps with the laptop its alerts expire, and "resolved" would be a lie.
# On a server that stays up you can turn `send_resolved` on.
receivers:
  - name: security
    webhook_configs:
      - url: http://127.0.0.1:5001/security
        send_resolved: false
  - name: availability
    webhook_configs:
      - url: http://127.0.0.1:5001/availability
        send_resolved: false
  - name: configuration
    webhook_configs:
      - url: http://127.0.0.1:5001/configuration
        send_resolved: false
  # No destination: these show in Alertmanager and on the dashboards only.
  - name: informational
  # Give this one the URL of a dead man's switch, which tells you when the calls stop.
  - name: watchdog
