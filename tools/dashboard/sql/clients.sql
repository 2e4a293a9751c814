SELECT client, apdex, count, harm
FROM apdex(group_by = ['client'],
    {{template "arguments.sql"}})
ORDER BY harm DESC LIMIT 50
