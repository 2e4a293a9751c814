SELECT CAST({{.Column}}, 'String') AS value
FROM measurements
WHERE {{if .Domains}}domain IN {{list .Domains}}{{else}}1{{end}}
{{if .Exact}}AND {{.Column}} = {{text .Exact}} LIMIT 1{{else}}GROUP BY {{.Column}} HAVING sum(sign) > 0{{end}}
