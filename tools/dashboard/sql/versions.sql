SELECT config_version, apdex, count, harm
FROM apdex(group_by = ['config_version'],
    {{template "arguments.sql"}})
ORDER BY count DESC LIMIT 50
