SELECT toBool(toTypeName(any(tuple({{.key}}))) LIKE '%Nullable%') FROM {{.table}} WHERE 0
