SELECT time, apdex
FROM apdex(group_by = {{template "step.sql"}},
    {{template "arguments.sql"}})
ORDER BY time
