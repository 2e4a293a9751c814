SELECT domain, toString(operation_id) AS operation_id, operation, title, user, client, config_version, session, time, toString(day) AS day,
    target_seconds, target_origin, automatic_target, per_unit,
    count, apdex, level, small_sample, harm
    {{- if not .Brief}}, satisfied, tolerating, frustrated, errors, error_rate, mean_seconds{{end}}
    {{- if .Percentiles}}, p50_seconds, p95_seconds, p99_seconds, max_seconds{{end}}
FROM apdex(
    since = {{time .From}},
    until = {{time .To}},
    group_by = {{list .By}},
    filter = map(
        'domain', {{list .Domains}},
        'operation', {{list .Operations}},
        'user', {{list .Users}},
        'client', {{list .Clients}},
        'config_version', {{list .Versions}},
        'minutes_of_week', [{{range $i, $shift := .Schedule.Shifts}}{{if $i}}, {{end}}'{{.From}}-{{.To}}'{{end}}],
        'trial_target_ms', [{{with .TrialTarget}}'{{.Milliseconds}}'{{end}}],
        'exclude', {{list .Exclude}}),
    targets = {{if .Historical}}'historical'{{else}}'current'{{end}})
ORDER BY time, day, harm DESC, count DESC, domain, operation, operation_id, user, client, config_version, session
{{if .Limit}}LIMIT {{.Limit}}{{end}}
