SELECT any(engine_full), any(sorting_key), any(comment)
FROM system.tables
WHERE database = currentDatabase() AND name = {{.name}}
