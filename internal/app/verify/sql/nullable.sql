SELECT groupArray(name) FROM system.columns
WHERE database = currentDatabase() AND table = {{text .Name}} AND type LIKE '%Nullable%'
