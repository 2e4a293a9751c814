SELECT started_at, ended_at, arrayStringConcat(arraySlice(operations, 1, 3), ', ') AS slowed, slowdown AS times_slower,
    trimBoth(concat(cause_by, ' ', cause)) AS blamed, count, apdex_usual, apdex
FROM incidents
WHERE domain = ${domain:sqlstring} AND started_at < $__toTime AND ifNull(ended_at, now()) >= $__fromTime
ORDER BY started_at DESC
