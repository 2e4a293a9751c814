SELECT started_at AS time, ifNull(ended_at, last_slow_at) AS timeEnd,
    concat('Incident ', id, ': ', toString(round(slowdown, 1)), ' times slower') AS text
FROM incidents
WHERE domain = ${domain:sqlstring} AND time < $__toTime AND timeEnd >= $__fromTime
