CREATE TABLE IF NOT EXISTS dead_letters {on_cluster}
(
    pipeline     LowCardinality(String),
    id           String COMMENT 'A digest of the event, the same at every delivery',
    domain       LowCardinality(String),
    source_table LowCardinality(String),
    origin       String COMMENT 'Where the event was read: a topic and offset, a position, a file',
    reason       String CODEC(ZSTD(1)),
    raw          String COMMENT 'The event as the input gave it, before any masking' CODEC(ZSTD(1)),
    failed_at    DateTime64(3, 'UTC') COMMENT 'The first failure',
    updated_at   DateTime64(6, 'UTC')
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (pipeline, id)
SETTINGS {durable}, index_granularity = 1024;
