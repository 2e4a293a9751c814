WITH {{template "known.sql"}}
SELECT toInt64(toUnixTimestamp(started_at)), known, duration_ms, session, toString(operation_id),
    CAST(user, 'String'), CAST(client, 'String'), CAST(config_version, 'String')
FROM measurements
WHERE {{template "timely.sql" .}}
GROUP BY known, started_at, session, duration_ms, operation_id, user, client, config_version
HAVING sum(sign) > 0
ORDER BY known, started_at, session, duration_ms, operation_id
