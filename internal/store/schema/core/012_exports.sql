CREATE TABLE IF NOT EXISTS export_files {on_cluster}
(
    domain    LowCardinality(String),
    file      UInt64 COMMENT 'A hash of its path',
    stamp     UInt64 COMMENT 'A hash of its size and time when all its rows were stored',
    stored_at DateTime64(3, 'UTC') DEFAULT now64(3)
)
ENGINE = {replicated}ReplacingMergeTree(stored_at)
ORDER BY (domain, file)
SETTINGS {durable};

-- What each export file says of each key operation. The catalog's history gets only the changes.
CREATE TABLE IF NOT EXISTS export_operations {on_cluster}
(
    domain       LowCardinality(String),
    operation_id UUID,
    seen_ms      Int64 COMMENT 'When the last row of the file was written' CODEC(Delta, LZ4),
    digest       UInt32 COMMENT 'A hash of the name, title, target, priority and per_unit',
    since_ms     Int64 COMMENT 'When the first measurement of the operation in the file started' CODEC(Delta, LZ4),
    name         LowCardinality(String),
    title        LowCardinality(String),
    target_ms    Int64,
    priority     Int64,
    per_unit     Bool
)
ENGINE = {replicated}ReplacingMergeTree
ORDER BY (domain, operation_id, seen_ms, digest, since_ms)
SETTINGS {durable};
