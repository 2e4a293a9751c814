INSERT INTO {{.table}} ({{.columns}}, {{.sign}})
{{.query}}
