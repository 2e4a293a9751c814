CREATE TABLE IF NOT EXISTS reminders {on_cluster}
(
    domain     String COMMENT 'A domain, or the pipeline that has none',
    kind       String,
    text       String COMMENT 'What waits for the operator, or nothing once it is done',
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (domain, kind)
SETTINGS {durable};
