SELECT title, apdex, count, harm, target_seconds, target_origin, mean_seconds, error_rate
FROM apdex(group_by = ['operation'],
    {{template "arguments.sql"}})
ORDER BY harm DESC LIMIT 200
