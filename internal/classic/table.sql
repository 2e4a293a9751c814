SELECT engine_full, (SELECT groupArray(name) FROM system.columns WHERE database = $1 AND table = $2)
FROM system.tables
WHERE database = $1 AND name = $2
