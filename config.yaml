# What all domains share. Every value here is the default; docs/configuration.md lists the rest.
http:
  # The page, /metrics and /ready. Any address but loopback needs a password.
  address: '${APDEX_HTTP_ADDRESS:127.0.0.1:4195}'
  password: '${APDEX_HTTP_PASSWORD:}'

clickhouse:
  # clickhouse://user:password@host:9000/apdex, https://..., or local:DIR for the embedded server.
  dsn: '${CLICKHOUSE_DSN:local:data}'

logger:
  level: info
  format: logfmt
