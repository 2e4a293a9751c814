CREATE TABLE {{name .Scratch}}
ENGINE = MergeTree
ORDER BY ({{if .Found}}_pass, _bucket{{else}}{{template "order" .}}{{end}})
SETTINGS allow_nullable_key = 1
EMPTY AS SELECT {{names .Columns}}, {{name .Sign}}, _version, _source_time, _arrived_at
{{- if .Found}}, toUInt32(0) AS _pass, toInt64(0) AS _bucket, '' AS _kind, toInt64(0) AS _net, CAST([], 'Array(String)') AS _stored{{end}}
FROM {{name .Log}}
{{define "order"}}{{if .TimeColumn}}{{name .TimeColumn}}{{else}}{{names .Key}}{{end}}{{end}}
