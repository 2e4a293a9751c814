apiVersion: 1
providers:
  - name: apdex-stream
    type: file
    options:
      path: /var/lib/grafana/dashboards
