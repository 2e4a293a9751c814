-- The sorting key is the surrogate key. The day comes before the operation, so that live rows,
-- the nightly delete and a snapshot in 1C's index order each touch few granules.
-- Parts wait for a wide merge (merge_selector_base), since every pass over a row costs as much as its insert.
CREATE TABLE IF NOT EXISTS measurements {on_cluster}
(
    domain           LowCardinality(String),
    operation_id     UUID,
    started_at       DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    session          Int64 CODEC(T64, LZ4),
    recorded_at      DateTime('UTC') CODEC(Delta, LZ4),
    duration_ms      Int64 CODEC(T64, LZ4),
    weight           Int64 CODEC(T64, LZ4),
    user             LowCardinality(String),
    failed           Bool,
    comment          LowCardinality(String),
    platform_version LowCardinality(String),
    config_name      LowCardinality(String),
    config_version   LowCardinality(String),
    client           LowCardinality(String),
    sign             Int8,
    -- A snapshot comes by operation. The key alone cannot tell that earlier parts hold none of its rows.
    INDEX operations operation_id TYPE bloom_filter(0.001) GRANULARITY 32
)
ENGINE = {replicated}CollapsingMergeTree(sign)
PARTITION BY toYYYYMM(started_at)
ORDER BY (domain, toDate(started_at), operation_id, started_at, session, recorded_at, duration_ms)
SETTINGS {durable}, index_granularity = 1024, min_compress_block_size = 8192, merge_selector_base = 16;

CREATE TABLE IF NOT EXISTS measurements_changes {on_cluster}
(
    domain           LowCardinality(String),
    operation_id     UUID,
    started_at       DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    session          Int64 CODEC(T64, LZ4),
    recorded_at      DateTime('UTC') CODEC(Delta, LZ4),
    duration_ms      Int64 CODEC(T64, LZ4),
    weight           Int64 CODEC(T64, LZ4),
    user             LowCardinality(String),
    failed           Bool,
    comment          LowCardinality(String),
    platform_version LowCardinality(String),
    config_name      LowCardinality(String),
    config_version   LowCardinality(String),
    client           LowCardinality(String),
    sign             Int8,
    _version         String,
    _source_time     DateTime64(3, 'UTC'),
    _arrived_at      DateTime64(6, 'UTC'),
    INDEX versions _version TYPE minmax GRANULARITY 1
)
ENGINE = {replicated}ReplacingMergeTree(_arrived_at)
PARTITION BY toDate(_arrived_at)
ORDER BY (domain, toDate(started_at), operation_id, started_at, session, recorded_at, duration_ms, _version)
TTL toDate(_arrived_at) + INTERVAL 15 DAY
SETTINGS {durable}, index_granularity = 1024, min_compress_block_size = 8192, merge_selector_base = 16, ttl_only_drop_parts = 1;
