SELECT toBool(sum({{.sign}}) > 0) FROM {{.table}} WHERE {{.where}}
