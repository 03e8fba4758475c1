global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - alerts/*.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: agent-gateway
    static_configs:
      - targets: ["host.docker.internal:19587"]
        labels:
          instance: this-mac
          # This Prometheus sleeps with the Mac, so a failed scrape means a dead exporter and not a closed lid.
          scraper: local
