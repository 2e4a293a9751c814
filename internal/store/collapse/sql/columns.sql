SELECT name, type, default_kind, default_expression, compression_codec,
    toBool(is_in_sorting_key) AS in_key, toBool(is_in_partition_key) AS in_partition
FROM system.columns
WHERE database = currentDatabase() AND table = {{.name}}
ORDER BY position
