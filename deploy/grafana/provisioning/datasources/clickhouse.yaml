# Needs the plugin grafana-clickhouse-datasource. Grafana fills in the variables from its environment.
# Name a user who can only read: docs/page.md says where to find one.
apiVersion: 1
datasources:
  - name: apdex-stream
    uid: apdex-stream
    type: grafana-clickhouse-datasource
    jsonData:
      host: $CLICKHOUSE_HOST
      port: 9000
      protocol: native
      username: $CLICKHOUSE_USER
      defaultDatabase: apdex
    secureJsonData:
      password: $CLICKHOUSE_PASSWORD
