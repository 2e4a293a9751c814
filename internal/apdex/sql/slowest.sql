SELECT started_at, duration_ms / 1000 AS seconds, session, CAST(user, 'String') AS user_name, CAST(client, 'String') AS client_kind,
    CAST(config_version, 'String') AS version, CAST(comment, 'String') AS note, failed
FROM measurements
WHERE {{template "selected.sql" .}} AND duration_ms >= {{.AtLeastMS}}
GROUP BY started_at, session, recorded_at, duration_ms, user, client, config_version, comment, failed
HAVING sum(sign) > 0
ORDER BY duration_ms DESC, started_at DESC
LIMIT {{.Limit}}
