-- The last array has the text columns that lead the sorting key or partition the table.
SELECT engine_full,
    (SELECT groupArray(name) FROM system.columns WHERE database = $1 AND table = $2),
    arrayFilter(name -> name = splitByString(', ', sorting_key)[1] OR has(splitByRegexp('[(), ]', partition_key), name),
        (SELECT groupArray(name) FROM system.columns WHERE database = $1 AND table = $2 AND match(type, 'String|Enum')))
FROM system.tables
WHERE database = $1 AND name = $2
