SELECT _kind, _net, {{template "values" .}}, _stored
FROM {{name .Findings}}
WHERE _pass = {{.Pass}}
ORDER BY _kind, _bucket, {{names .Key}}
LIMIT {{.Limit}} BY _kind
