INSERT INTO {{name .Log}} ({{names .Columns}}, {{name .Sign}}, _version, _source_time, _arrived_at)
{{- if .Plus}}
SELECT {{names .Columns}}, {{name .Sign}}, if({{name .Sign}} = 1, {{text .Plus}}, {{text .Minus}}), {{time .SourceTime}}, now64(6)
FROM {{name .Findings}}
WHERE {{template "mendable" .}}
{{- else}}
-- The change must not be below its key's kept version, or it would be taken for stale.
SELECT {{names .Columns}}, {{name .Sign}}, greatest(_version, _kept, {{text .Lowest}}), {{time .SourceTime}}, now64(6)
FROM (SELECT *, sipHash128(toString(tuple({{names .Key}}))) AS _digest FROM {{name .Findings}} WHERE {{template "mendable" .}}) AS _found
LEFT JOIN (
    SELECT sipHash128(toString(tuple({{names .Key}}))) AS _digest, max(_version) AS _kept
    FROM {{name .Versions}} WHERE {{template "chunk" .}} GROUP BY _digest
) AS _versions USING _digest
{{- end}}
{{define "mendable"}}_pass = {{.Pass}} AND _bucket IN ({{.Buckets}}) AND _kind != 'merged'{{if .KeepExtra}} AND _kind != 'extra'{{end}}{{end}}
