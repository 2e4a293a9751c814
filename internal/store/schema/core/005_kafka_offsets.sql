CREATE TABLE IF NOT EXISTS kafka_offsets {on_cluster}
(
    consumer_group String,
    topic          String,
    partition      Int32,
    next           Int64 COMMENT 'The offset after the last stored record. Kafka has the one that counts. This shows a gap once Kafka has forgotten the group',
    updated_at     DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (consumer_group, topic, partition);
