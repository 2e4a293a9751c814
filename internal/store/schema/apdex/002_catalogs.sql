CREATE TABLE IF NOT EXISTS operations {on_cluster}
(
    domain       LowCardinality(String),
    operation_id UUID,
    name         String,
    title        String,
    target_ms    Int64,
    priority     Int64,
    per_unit     Bool,
    sign         Int8
)
ENGINE = {replicated}CollapsingMergeTree(sign)
ORDER BY (domain, operation_id)
SETTINGS {durable}, index_granularity = 1024;

CREATE TABLE IF NOT EXISTS operations_changes {on_cluster}
(
    domain       LowCardinality(String),
    operation_id UUID,
    name         String,
    title        String,
    target_ms    Int64,
    priority     Int64,
    per_unit     Bool,
    sign         Int8,
    _version     String,
    _source_time DateTime64(3, 'UTC'),
    _arrived_at  DateTime64(6, 'UTC')
)
ENGINE = {replicated}ReplacingMergeTree(_arrived_at)
PARTITION BY toDate(_arrived_at)
ORDER BY (domain, operation_id, _version)
TTL toDate(_arrived_at) + INTERVAL 15 DAY
SETTINGS {durable}, index_granularity = 1024, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS profiles {on_cluster}
(
    domain       LowCardinality(String),
    profile_id   UUID,
    name         String,
    sign         Int8
)
ENGINE = {replicated}CollapsingMergeTree(sign)
ORDER BY (domain, profile_id)
SETTINGS {durable}, index_granularity = 1024;

CREATE TABLE IF NOT EXISTS profiles_changes {on_cluster}
(
    domain       LowCardinality(String),
    profile_id   UUID,
    name         String,
    sign         Int8,
    _version     String,
    _source_time DateTime64(3, 'UTC'),
    _arrived_at  DateTime64(6, 'UTC')
)
ENGINE = {replicated}ReplacingMergeTree(_arrived_at)
PARTITION BY toDate(_arrived_at)
ORDER BY (domain, profile_id, _version)
TTL toDate(_arrived_at) + INTERVAL 15 DAY
SETTINGS {durable}, index_granularity = 1024, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS profile_operations {on_cluster}
(
    domain       LowCardinality(String),
    profile_id   UUID,
    line         Int64,
    operation_id UUID,
    target_ms    Int64,
    priority     Int64,
    sign         Int8
)
ENGINE = {replicated}CollapsingMergeTree(sign)
ORDER BY (domain, profile_id, line, operation_id)
SETTINGS {durable}, index_granularity = 1024;

CREATE TABLE IF NOT EXISTS profile_operations_changes {on_cluster}
(
    domain       LowCardinality(String),
    profile_id   UUID,
    line         Int64,
    operation_id UUID,
    target_ms    Int64,
    priority     Int64,
    sign         Int8,
    _version     String,
    _source_time DateTime64(3, 'UTC'),
    _arrived_at  DateTime64(6, 'UTC')
)
ENGINE = {replicated}ReplacingMergeTree(_arrived_at)
PARTITION BY toDate(_arrived_at)
ORDER BY (domain, profile_id, line, operation_id, _version)
TTL toDate(_arrived_at) + INTERVAL 15 DAY
SETTINGS {durable}, index_granularity = 1024, ttl_only_drop_parts = 1;
