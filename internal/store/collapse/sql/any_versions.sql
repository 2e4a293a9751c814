SELECT toBool(count()) FROM (SELECT 1 FROM {{.versions}} WHERE {{.where}} LIMIT 1)
