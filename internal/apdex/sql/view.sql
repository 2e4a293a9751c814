apdex(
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
