# config.yaml for the apdex-stream processes of production.yaml.
http:
  address: 0.0.0.0:4195
  password: '${APDEX_HTTP_PASSWORD}'

clickhouse:
  dsn: '${CLICKHOUSE_DSN}'
  # The name in clickhouse/replica.xml. It makes the tables replicated, and runs migrations ON CLUSTER.
  cluster: apdex
