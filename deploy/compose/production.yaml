# The production minimum: 2 ClickHouse replicas, 3 Keepers, 3 KRaft controllers, 3 brokers, Debezium,
# and 2 apdex-stream processes in one consumer group. On one host it shows the wiring; to survive
# the loss of a host, put the numbered services on different ones, and give Kafka TLS and SASL.
#
#   docker compose -f deploy/compose/production.yaml up -d
#
# Set the variables below in the environment, or in deploy/compose/.env.
name: apdex-stream-production

x-keeper: &keeper
  image: clickhouse/clickhouse-keeper:26.7
  restart: unless-stopped

x-keeper-config: &keeper-config ./clickhouse/keeper.xml:/etc/clickhouse-keeper/keeper_config.xml:ro

x-clickhouse: &clickhouse
  image: clickhouse/clickhouse-server:26.7
  restart: unless-stopped
  ulimits:
    nofile: 262144
  healthcheck:
    test: [CMD, wget, -q, --spider, 'http://127.0.0.1:8123/ping']
    interval: 5s
    retries: 24
  depends_on: [keeper-1, keeper-2, keeper-3]

x-clickhouse-config: &clickhouse-config ./clickhouse/replica.xml:/etc/clickhouse-server/config.d/replica.xml:ro

x-clickhouse-user: &clickhouse-user
  CLICKHOUSE_USER: apdex
  CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password for ClickHouse}
  GRAFANA_PASSWORD: ${GRAFANA_PASSWORD:-}

# The read-only user grafana exists only if GRAFANA_PASSWORD is set.
x-grafana-user: &grafana-user ./clickhouse/grafana.xml:/etc/clickhouse-server/${GRAFANA_PASSWORD:+users.d/}grafana.xml:ro

x-kafka: &kafka
  image: apache/kafka:4.3.1
  restart: unless-stopped

x-quorum: &quorum
  CLUSTER_ID: YXBkZXgtc3RyZWFtLWRldg
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@controller-1:9093,2@controller-2:9093,3@controller-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2

x-controller: &controller
  <<: *quorum
  KAFKA_PROCESS_ROLES: controller
  KAFKA_LISTENERS: CONTROLLER://:9093

x-broker: &broker
  <<: *quorum
  KAFKA_PROCESS_ROLES: broker
  KAFKA_LISTENERS: PLAINTEXT://:9092

x-brokers: &brokers kafka-1:9092,kafka-2:9092,kafka-3:9092

x-apdex-stream: &apdex-stream
  build: ../..
  stop_grace_period: 30s # above shutdown_timeout, so that batches in flight are stored
  restart: unless-stopped
  environment:
    CLICKHOUSE_DSN: clickhouse://apdex:${CLICKHOUSE_PASSWORD}@clickhouse-1:9000,clickhouse-2:9000/apdex
    PAYMENTS_KAFKA_BROKERS: *brokers
    APDEX_HTTP_PASSWORD: ${APDEX_HTTP_PASSWORD:?choose a password for the page}
  volumes:
    - ./production.config.yaml:/etc/apdex-stream/config.yaml:ro
    - ../../pipelines/payments.yaml:/etc/apdex-stream/pipelines/payments.yaml:ro
  depends_on:
    clickhouse-1: {condition: service_healthy}
    clickhouse-2: {condition: service_healthy}

services:
  keeper-1:
    <<: *keeper
    hostname: keeper-1
    environment: {KEEPER_ID: 1}
    volumes: [*keeper-config, 'keeper-1:/var/lib/clickhouse']
  keeper-2:
    <<: *keeper
    hostname: keeper-2
    environment: {KEEPER_ID: 2}
    volumes: [*keeper-config, 'keeper-2:/var/lib/clickhouse']
  keeper-3:
    <<: *keeper
    hostname: keeper-3
    environment: {KEEPER_ID: 3}
    volumes: [*keeper-config, 'keeper-3:/var/lib/clickhouse']

  clickhouse-1:
    <<: *clickhouse
    hostname: clickhouse-1
    environment: {<<: *clickhouse-user, REPLICA: clickhouse-1}
    ports: ['127.0.0.1:8123:8123', '127.0.0.1:9000:9000']
    volumes: [*clickhouse-config, *grafana-user, 'clickhouse-1:/var/lib/clickhouse']
  clickhouse-2:
    <<: *clickhouse
    hostname: clickhouse-2
    environment: {<<: *clickhouse-user, REPLICA: clickhouse-2}
    ports: ['127.0.0.1:8124:8123', '127.0.0.1:9001:9000']
    volumes: [*clickhouse-config, *grafana-user, 'clickhouse-2:/var/lib/clickhouse']

  controller-1:
    <<: *kafka
    environment: {<<: *controller, KAFKA_NODE_ID: 1}
    volumes: ['controller-1:/var/lib/kafka/data']
  controller-2:
    <<: *kafka
    environment: {<<: *controller, KAFKA_NODE_ID: 2}
    volumes: ['controller-2:/var/lib/kafka/data']
  controller-3:
    <<: *kafka
    environment: {<<: *controller, KAFKA_NODE_ID: 3}
    volumes: ['controller-3:/var/lib/kafka/data']

  kafka-1:
    <<: *kafka
    environment: {<<: *broker, KAFKA_NODE_ID: 11, KAFKA_ADVERTISED_LISTENERS: 'PLAINTEXT://kafka-1:9092'}
    volumes: ['kafka-1:/var/lib/kafka/data']
    depends_on: [controller-1, controller-2, controller-3]
  kafka-2:
    <<: *kafka
    environment: {<<: *broker, KAFKA_NODE_ID: 12, KAFKA_ADVERTISED_LISTENERS: 'PLAINTEXT://kafka-2:9092'}
    volumes: ['kafka-2:/var/lib/kafka/data']
    depends_on: [controller-1, controller-2, controller-3]
  kafka-3:
    <<: *kafka
    environment: {<<: *broker, KAFKA_NODE_ID: 13, KAFKA_ADVERTISED_LISTENERS: 'PLAINTEXT://kafka-3:9092'}
    volumes: ['kafka-3:/var/lib/kafka/data']
    depends_on: [controller-1, controller-2, controller-3]

  connect:
    image: quay.io/debezium/connect:3.6
    restart: unless-stopped
    environment:
      BOOTSTRAP_SERVERS: *brokers
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-status
      # The connector's configuration names these variables, so no password is kept in Kafka.
      CONNECT_CONFIG_PROVIDERS: env
      CONNECT_CONFIG_PROVIDERS_ENV_CLASS: org.apache.kafka.common.config.provider.EnvVarConfigProvider
      CONNECT_CONFIG_PROVIDERS_ENV_PARAM_ALLOWLIST_PATTERN: PAYMENTS_.*
      PAYMENTS_KAFKA_BROKERS: *brokers
      PAYMENTS_DB_HOST: ${PAYMENTS_DB_HOST:?set the host of the infobase's SQL Server}
      PAYMENTS_DB_NAME: ${PAYMENTS_DB_NAME:?set the infobase's database}
      PAYMENTS_DB_USER: ${PAYMENTS_DB_USER:?set the login that reads it}
      PAYMENTS_DB_PASSWORD: ${PAYMENTS_DB_PASSWORD:?set that login's password}
      PAYMENTS_DB_TRUST_CERTIFICATE: ${PAYMENTS_DB_TRUST_CERTIFICATE:?false if Java trusts the authority of the certificate of SQL Server, true to encrypt with no check}
    ports: ['127.0.0.1:8083:8083']
    depends_on: [kafka-1, kafka-2, kafka-3]

  apdex-stream-1:
    <<: *apdex-stream
    ports: ['127.0.0.1:4195:4195']
  apdex-stream-2:
    <<: *apdex-stream
    ports: ['127.0.0.1:4196:4195']

volumes:
  keeper-1:
  keeper-2:
  keeper-3:
  clickhouse-1:
  clickhouse-2:
  controller-1:
  controller-2:
  controller-3:
  kafka-1:
  kafka-2:
  kafka-3:
