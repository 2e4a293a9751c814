SELECT count
FROM apdex(group_by = [],
    {{template "arguments.sql"}})
