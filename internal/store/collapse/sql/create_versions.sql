CREATE TABLE IF NOT EXISTS {{.versions}} {{.on_cluster}}
(
    _version String,
    -- The version as a number of the same order, since a merge keeps a key's row with the highest.
    _rank UInt256 MATERIALIZED reinterpretAsUInt256(reverse(unhex(rightPad(translate(_version, '.s', '01'), 64, '0')))),
    {{.definitions}},
    INDEX _versions _version TYPE minmax GRANULARITY 1
)
ENGINE = {{.replicated}}ReplacingMergeTree(_rank)
ORDER BY ({{.key}})
SETTINGS {{.durable}}, index_granularity = 1024, merge_selector_base = 16, allow_nullable_key = 1
