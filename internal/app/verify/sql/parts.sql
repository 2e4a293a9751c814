{{/* The pieces that the other statements share. */}}

{{define "scope"}}
    {{- if .Domain}}domain = {{text .Domain}}{{else}}true{{end}}
    {{- with .TimeColumn}}
        {{- if not $.From.IsZero}} AND {{name .}} >= {{time $.From}} AND toDate({{name .}}) >= toDate({{time $.From}}){{end}}
        {{- if not $.To.IsZero}} AND {{name .}} < {{time $.To}} AND toDate({{name .}}) <= toDate({{time $.To}}){{end}}
    {{- end}}
    {{- if not .Expired.IsZero}} AND {{name .KeepColumn}} >= {{time .Expired}}{{end}}
{{- end}}

{{/* An hour is a range of the sorting key, so the rows of a few buckets are cheap to read again. */}}
{{define "bucket"}}
    {{- if .TimeColumn}}toInt64(intDiv(toUnixTimestamp64Milli(toDateTime64({{name .TimeColumn}}, 3)), 3600000))
    {{- else}}toInt64(sipHash64({{hashable .Key}}) % 4096){{end}}
{{- end}}

{{define "chunk"}}{{template "scope" .}} AND {{template "bucket" .}} IN ({{.Buckets}}){{end}}

{{/* The rows that may be stored although nothing that was read speaks of them. */}}
{{define "shielded"}}
    {{- if .ShieldAll}}true
    {{- else if .ShieldBefore.IsZero}}false
    {{- else}}{{name .KeepColumn}} < {{time .ShieldBefore}}
        {{- if not .ShieldAfter.IsZero}} OR {{name .KeepColumn}} > {{time .ShieldAfter}}{{end}}
        {{- /* A kept row has been replaced if the source has another under its key. */}}
        {{- if .FromSource}} AND tuple({{.SourceKeyList}}) NOT IN (SELECT tuple({{.SourceKeyList}}) FROM {{name .Expected}} WHERE {{template "chunk" .}}){{end}}
    {{- end}}
{{- end}}

{{define "values"}}[{{range $i, $c := .Columns}}{{if $i}}, {{end}}ifNull(toString({{name $c.Name}}), 'NULL'){{end}}]{{end}}
