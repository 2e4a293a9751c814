CREATE TABLE IF NOT EXISTS schema_migrations {on_cluster}
(
    migrations LowCardinality(String),
    version    UInt32,
    name       String,
    applied_at DateTime('UTC')
)
ENGINE = {replicated}ReplacingMergeTree
ORDER BY (migrations, version)
SETTINGS {durable};
