INSERT INTO {{.versions}} ({{.key_columns}}, _version)
SELECT {{.key_columns}}, _version FROM {{.log}}
