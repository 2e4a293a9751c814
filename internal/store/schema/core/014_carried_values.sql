CREATE TABLE IF NOT EXISTS carried_values {on_cluster}
(
    table_name   LowCardinality(String),
    version      String COMMENT 'Of an update that lacked some values, and took them from an earlier row',
    key          String COMMENT 'JSON, as is from_key',
    from_key     String,
    from_version String,
    columns      Array(String),
    written_at   DateTime('UTC') DEFAULT now()
)
ENGINE = {replicated}MergeTree
ORDER BY (table_name, version)
SETTINGS {durable};
