SELECT error_rate
FROM apdex(group_by = [],
    {{template "arguments.sql"}})
