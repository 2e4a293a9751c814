SELECT operation, title FROM operation_targets {{if .}}WHERE domain IN {{list .}}{{end}}
