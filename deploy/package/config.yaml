# What all domains share: see /usr/share/doc/apdex-stream/docs/configuration.md.
http:
  address: '${APDEX_HTTP_ADDRESS:127.0.0.1:4195}'
  password: '${APDEX_HTTP_PASSWORD:}'

clickhouse:
  dsn: '${CLICKHOUSE_DSN:local:/var/lib/apdex-stream/data}'

logger:
  level: info
