-- Grouping by minute first lets cancels remove a version whose rows were all deleted.
SELECT version, toDateTime(min(minute) * 60, 'UTC') AS first_seen
FROM (
    SELECT CAST(any(config_version), 'String') AS version, toUInt32(intDiv(toUnixTimestamp(started_at), 60)) AS minute
    FROM measurements
    WHERE domain = {{text .Domain}} AND {{template "started.sql" .}}
    GROUP BY CAST(xxh3(config_version), 'UInt64'), minute
    HAVING sum(sign) > 0
)
WHERE version != ''
GROUP BY version
ORDER BY first_seen, version
