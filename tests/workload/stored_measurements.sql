SELECT
    concatWithSeparator('|', toString(operation_id), toString(toUnixTimestamp64Milli(started_at)), toString(session),
        toString(toUnixTimestamp(recorded_at)), toString(duration_ms), toString(weight), user, toString(failed),
        config_version, client, comment) AS line,
    sum(sign) AS net
FROM measurements
WHERE domain = ?
GROUP BY line
HAVING net != 0
