-- Summing the signs of a minute lets cancels remove a version whose rows were all deleted.
SELECT version, groupArray(minute) AS minutes, groupArray(n) AS counts
FROM (
    SELECT CAST(any(config_version), 'String') AS version, toUInt32(intDiv(toUnixTimestamp(started_at), 60)) AS minute, sum(sign) AS n
    FROM measurements
    WHERE domain = {{text .Domain}} AND started_at >= {{time .From}} AND started_at < {{time .To}} AND toDate(started_at) IN {{list .Days}}
    GROUP BY CAST(xxh3(config_version), 'UInt64'), minute
    HAVING n > 0
)
WHERE version != ''
GROUP BY version
