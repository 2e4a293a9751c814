SELECT pipeline, id, domain, source_table, origin, reason, raw, failed_at
FROM dead_letters FINAL
WHERE ($1 = '' OR pipeline = $1)
  AND ($2 = '' OR domain = $2)
  AND (toUnixTimestamp64Milli(failed_at), pipeline, id) > ($3, $4, $5)
ORDER BY failed_at, pipeline, id
LIMIT $6
