SELECT groupArray(name) FROM system.columns
WHERE database = currentDatabase() AND table = {{text .Table}} AND type LIKE '%Nullable%'
