-- A bin holds durations above its lower edge, up to and including the next one, as APDEX's zones do.
SELECT toInt64(roundDown(duration_ms - 1, {{list .Edges}})) AS edge, sum(sign) AS count
FROM measurements
WHERE {{template "selected.sql" .}}
GROUP BY edge
