CREATE TABLE IF NOT EXISTS source_notes {on_cluster}
(
    domain String COMMENT 'The domain, or the table of a pipeline that has none',
    kind   LowCardinality(String),
    name   String,
    value  String COMMENT 'JSON, or empty once the note is removed',
    rank   Int64 COMMENT 'The highest counts: the time of writing, or its negative where the first note stands'
)
ENGINE = {replicated}ReplacingMergeTree(rank)
ORDER BY (domain, kind, name)
SETTINGS {durable}, old_parts_lifetime = 60;

ALTER TABLE kafka_offsets {on_cluster} ADD COLUMN IF NOT EXISTS topic_id String COMMENT 'Empty if the brokers give none';
