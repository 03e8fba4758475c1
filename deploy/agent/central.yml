# The Prometheus that the agents write to. Start it with --web.enable-remote-write-receiver, and with
# --storage.tsdb.retention.time=400d: by default it forgets a laptop's evidence after 15 days.
global:
  evaluation_interval: 1m

rule_files:
  - ../../alerts/*.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

storage:
  tsdb:
    # A laptop that worked offline sends its backlog late. Without this, samples over an hour old can be refused.
    out_of_order_time_window: 1d
