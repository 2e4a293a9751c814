INSERT INTO {{name .Log}} ({{names .Columns}}, {{name .Sign}}, _version, _source_time, _arrived_at)
SELECT {{names .Columns}}, {{name .Sign}},
    {{if .Plus}}if({{name .Sign}} = 1, {{text .Plus}}, {{text .Minus}}){{else}}greatest(_version, {{text .Lowest}}){{end}},
    {{time .SourceTime}}, now64(6)
FROM {{name .Findings}}
WHERE {{template "mendable" .}}
{{define "mendable"}}_pass = {{.Pass}} AND _bucket IN ({{.Buckets}}){{if .KeepExtra}} AND _kind != 'extra'{{end}}{{end}}
