SELECT user, apdex, count, harm
FROM apdex(group_by = ['user'],
    {{template "arguments.sql"}})
ORDER BY harm DESC LIMIT 50
