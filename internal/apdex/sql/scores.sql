{{/* Each column takes time to plan, also one that is not grouped by. */ -}}
{{$operations := has .By "operation" -}}
SELECT domain, user, client, config_version, session, time, toString(day) AS day, count, apdex, level, small_sample, harm
    {{- if $operations}}, toString(operation_id) AS operation_id, operation, title, target_seconds, target_origin, automatic_target, per_unit{{end}}
    {{- if not .Brief}}, satisfied, tolerating, frustrated, errors, error_rate, mean_seconds{{end}}
    {{- if .Percentiles}}, p50_seconds, p95_seconds, p99_seconds, max_seconds{{end}}
FROM {{.View}}
ORDER BY time, day, harm DESC, count DESC, domain, {{if $operations}}operation, operation_id, {{end}}user, client, config_version, session
{{if .Limit}}LIMIT {{.Limit}}{{end}}
