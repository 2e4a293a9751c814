CREATE TABLE IF NOT EXISTS writer_replicas {on_cluster}
(
    domain     String,
    claimed_at DateTime64(6, 'UTC') COMMENT 'The newest row of a domain names the server that its writers use',
    server     String COMMENT 'serverUUID() on a cluster, and the UUID of this table otherwise',
    mend_from  DateTime('UTC') COMMENT 'Keys logged since then may be wrong until they are mended',
    mended     UInt8
)
ENGINE = {replicated}ReplacingMergeTree(mended)
ORDER BY (domain, claimed_at, server)
SETTINGS {durable};
