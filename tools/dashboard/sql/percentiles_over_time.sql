SELECT time, p50_seconds AS p50, p95_seconds AS p95, p99_seconds AS p99
FROM apdex(group_by = {{template "step.sql"}},
    {{template "arguments.sql"}})
ORDER BY time
