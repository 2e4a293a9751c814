CREATE TABLE IF NOT EXISTS verifications {on_cluster}
(
    pipeline    LowCardinality(String),
    domain      LowCardinality(String),
    finished_at DateTime64(6, 'UTC'),
    outcome     LowCardinality(String) COMMENT 'equal, different or unknown, after any repair',
    against     LowCardinality(String) COMMENT 'source, log or topics',
    period_from Nullable(DateTime64(3, 'UTC')),
    period_to   Nullable(DateTime64(3, 'UTC')),
    found       UInt64 COMMENT 'Keys that differed',
    remaining   UInt64 COMMENT 'Keys that still do, and source rows that the pipeline rejects',
    summary     String
)
ENGINE = {replicated}MergeTree
ORDER BY (pipeline, finished_at)
TTL toDate(finished_at) + INTERVAL 400 DAY;
