SELECT apdex
FROM apdex(group_by = [],
    {{template "arguments.sql"}})
