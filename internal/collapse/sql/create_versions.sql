CREATE TABLE IF NOT EXISTS {versions} {on_cluster}
(
    _version SimpleAggregateFunction(max, String),
    {definitions},
    INDEX _versions _version TYPE minmax GRANULARITY 1
)
ENGINE = {replicated}AggregatingMergeTree
ORDER BY ({key})
SETTINGS {durable}, index_granularity = 1024, merge_selector_base = 16, allow_nullable_key = 1
