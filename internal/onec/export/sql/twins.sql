-- The stored measurements that are some of the given ones, with another start in the same second.
WITH given AS (
    SELECT toUUID(id) AS id, start, number, recorded, duration
    FROM system.one ARRAY JOIN ? AS id, ? AS start, ? AS number, ? AS recorded, ? AS duration
)
SELECT count()
FROM measurements
WHERE domain = ? AND toDate(started_at) IN (SELECT toDate(fromUnixTimestamp64Milli(toInt64(start), 'UTC')) FROM given)
    AND (operation_id, intDiv(toUnixTimestamp64Milli(started_at), 1000), session, toInt64(recorded_at), duration_ms)
        IN (SELECT id, toInt64(intDiv(start, 1000)), toInt64(number), toInt64(recorded), toInt64(duration) FROM given)
    AND (operation_id, toUnixTimestamp64Milli(started_at), session) NOT IN (SELECT id, toInt64(start), toInt64(number) FROM given)
