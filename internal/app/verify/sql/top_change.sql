SELECT max(_version) FROM {{name .Log}}
WHERE startsWith(_version, {{text .Version}}) AND substring(_version, 25, 1) = '.'{{if .Domain}} AND domain = {{text .Domain}}{{end}}
