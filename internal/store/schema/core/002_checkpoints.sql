CREATE TABLE IF NOT EXISTS checkpoints {on_cluster}
(
    key        String,
    term       UInt64 COMMENT 'Rises with each takeover. The highest (term, token, seq) is the checkpoint',
    token      String COMMENT 'Tells apart two claims to one term',
    seq        UInt64,
    holder     String COMMENT 'host:pid, or empty once released',
    format     UInt16 COMMENT 'The version of the JSON in state',
    state      String CODEC(ZSTD(1)),
    written_at DateTime64(3, 'UTC') DEFAULT now64(3)
)
ENGINE = {replicated}ReplacingMergeTree(seq)
ORDER BY (key, term, token)
SETTINGS {durable}, old_parts_lifetime = 60;
