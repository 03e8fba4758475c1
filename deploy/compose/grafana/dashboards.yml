apiVersion: 1
providers:
  - name: agent-gateway
    type: file
    options:
      path: /etc/grafana/dashboards
