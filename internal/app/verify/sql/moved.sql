-- The source is asked for whole milliseconds, with both ends.
SELECT count() FROM {{name .Expected}}
WHERE false
{{- if not .From.IsZero}} OR {{name .TimeColumn}} < {{time .From}} - toIntervalMillisecond(1){{end}}
{{- if not .To.IsZero}} OR {{name .TimeColumn}} > {{time .To}}{{end}}
