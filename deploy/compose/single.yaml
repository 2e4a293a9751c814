# One node: ClickHouse and apdex-stream, with the orders domain read straight from SQL Server.
#
#   docker compose -f deploy/compose/single.yaml up -d
#
# Set the variables below in the environment, or in deploy/compose/.env.
name: apdex-stream

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: apdex
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password for ClickHouse}
      GRAFANA_PASSWORD: ${GRAFANA_PASSWORD:-}
    ports: ['127.0.0.1:8123:8123', '127.0.0.1:9000:9000']
    volumes:
      - clickhouse:/var/lib/clickhouse
      # The read-only user grafana exists only if GRAFANA_PASSWORD is set.
      - ./clickhouse/grafana.xml:/etc/clickhouse-server/${GRAFANA_PASSWORD:+users.d/}grafana.xml:ro
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, -q, --spider, 'http://127.0.0.1:8123/ping']
      interval: 5s
      retries: 24

  apdex-stream:
    build: ../..
    stop_grace_period: 30s # above shutdown_timeout, so that batches in flight are stored
    restart: unless-stopped
    environment:
      CLICKHOUSE_DSN: clickhouse://apdex:${CLICKHOUSE_PASSWORD}@clickhouse:9000/apdex
      ORDERS_MSSQL_DSN: ${ORDERS_MSSQL_DSN:?set the address of the infobase, as sqlserver://user:password@host?database=name}
      APDEX_HTTP_ADDRESS: 0.0.0.0:4195
      APDEX_HTTP_PASSWORD: ${APDEX_HTTP_PASSWORD:?choose a password for the page}
    ports: ['127.0.0.1:4195:4195']
    volumes: ['../../pipelines/orders.yaml:/etc/apdex-stream/pipelines/orders.yaml:ro']
    depends_on:
      clickhouse: {condition: service_healthy}

volumes:
  clickhouse:
