SELECT *, dateDiff('millisecond', finished_at, now64(6)) AS age_ms
FROM verifications
ORDER BY pipeline, finished_at DESC
LIMIT 1 BY pipeline
