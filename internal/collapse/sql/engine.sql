SELECT any(engine_full), any(sorting_key)
FROM system.tables
WHERE database = currentDatabase() AND name = {name}
