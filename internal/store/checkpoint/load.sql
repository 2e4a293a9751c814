SELECT term, token, seq, holder, format, state, toInt64(dateDiff('millisecond', written_at, now64(3)))
FROM checkpoints
WHERE key = ?
ORDER BY term DESC, token DESC, seq DESC
LIMIT 1
