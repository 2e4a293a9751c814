SELECT time, satisfied, tolerating, frustrated
FROM apdex(group_by = {{template "step.sql"}},
    {{template "arguments.sql"}})
ORDER BY time
