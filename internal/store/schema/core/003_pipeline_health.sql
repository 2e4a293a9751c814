CREATE TABLE IF NOT EXISTS pipeline_health {on_cluster}
(
    pipeline         String,
    process          String COMMENT 'host:pid',
    domain           String,
    input            String,
    checkpoint_key   String,
    state            String,
    detail           String COMMENT 'What it waits for, or why it failed',
    position         String,
    lag_ms           Int64 COMMENT 'The age of the oldest change that is not stored yet',
    snapshot_rows    UInt64,
    snapshot_total   UInt64 COMMENT 'An estimate',
    warning_codes    Array(String),
    warning_messages Array(String),
    updated_at       DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (pipeline, process)
TTL toDateTime(updated_at) + INTERVAL 90 DAY
SETTINGS old_parts_lifetime = 60;
