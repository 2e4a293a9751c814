SELECT sum({{name .Sign}}) FROM {{name .Table}}
WHERE {{template "chunk" .}} AND {{template "shielded" .}}
  AND tuple({{names .Key}}) NOT IN (SELECT tuple({{names .Key}}) FROM {{name .Expected}} WHERE {{template "chunk" .}})
