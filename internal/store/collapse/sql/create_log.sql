CREATE TABLE IF NOT EXISTS {{.log}} {{.on_cluster}}
(
    {{.definitions}},
    {{.sign}} Int8,
    _version String,
    _source_time DateTime64(3, 'UTC'),
    _arrived_at DateTime64(6, 'UTC'),
    INDEX versions _version TYPE minmax GRANULARITY 1
)
ENGINE = {{.replicated}}ReplacingMergeTree(_arrived_at)
PARTITION BY toDate(_arrived_at)
ORDER BY ({{.key}}, _version)
TTL toDate(_arrived_at) + INTERVAL 15 DAY
SETTINGS {{.durable}}, index_granularity = 1024, merge_selector_base = 16, ttl_only_drop_parts = 1, allow_nullable_key = 1
