SELECT first_seen AS time, config_version AS text
FROM (
    SELECT config_version, min(time) AS first_seen
    FROM apdex(group_by = ['config_version', if(dateDiff('day', $__fromTime, $__toTime) > 7, 'hour', 'five_minutes')], since = $__fromTime - INTERVAL 4 DAY, until = $__toTime,
        targets = 'current', filter = map('domain', [${domain:sqlstring}]))
    WHERE config_version != ''
    GROUP BY config_version
    ORDER BY first_seen
    LIMIT 1, 1000
)
WHERE first_seen >= $__fromTime
