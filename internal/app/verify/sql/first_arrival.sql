SELECT count(), min(_arrived_at) FROM {{name .Log}}{{if .Domain}} WHERE domain = {{text .Domain}}{{end}}
