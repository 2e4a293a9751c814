SELECT domain, toString(operation_id) AS operation_id, operation, title, user, client, config_version, session, time, toString(day) AS day,
    target_seconds, target_origin, automatic_target, per_unit,
    count, apdex, level, small_sample, harm
    {{- if not .Brief}}, satisfied, tolerating, frustrated, errors, error_rate, mean_seconds{{end}}
    {{- if .Percentiles}}, p50_seconds, p95_seconds, p99_seconds, max_seconds{{end}}
FROM {{template "view.sql" .}}ORDER BY time, day, harm DESC, count DESC, domain, operation, operation_id, user, client, config_version, session
{{if .Limit}}LIMIT {{.Limit}}{{end}}
