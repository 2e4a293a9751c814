SELECT pipeline, id, domain, source_table, origin, reason, raw, failed_at,
    -- Versions have been kept since the first core migration after the sixth.
    toBool(failed_at > (SELECT ifNull(minOrNull(applied_at), now()) FROM schema_migrations WHERE migrations = 'core' AND version > 6) - INTERVAL 14 DAY) AS replayable
FROM dead_letters FINAL
WHERE (empty($1) OR has($1, pipeline))
  AND ($2 = '' OR domain = $2)
  AND ($7 = '' OR domain IN ('', $7))
  AND (toUnixTimestamp64Milli(failed_at), pipeline, id) > ($3, $4, $5)
ORDER BY failed_at, pipeline, id
LIMIT $6
