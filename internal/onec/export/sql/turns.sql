-- Of some operations, each sighting that differs from the one before it, and the last.
SELECT operation_id, seen_ms, since_ms, name, title, target_ms, priority, per_unit, changed
FROM
(
    SELECT *,
        toBool(row_number() OVER in_time = 1 OR lagInFrame(digest) OVER in_time != digest) AS changed,
        row_number() OVER in_time = count() OVER in_time AS is_last
    FROM export_operations
    WHERE domain = ? AND operation_id IN (SELECT toUUID(arrayJoin(?)))
    WINDOW in_time AS (PARTITION BY operation_id ORDER BY seen_ms, digest, since_ms ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
)
WHERE changed OR is_last
ORDER BY operation_id, seen_ms, digest, since_ms
