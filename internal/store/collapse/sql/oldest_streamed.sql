SELECT toUInt32(min({{.age}}))
FROM {{.versions}}
WHERE ifNull((SELECT 1 FROM {{.versions}} WHERE {{.where}} AND _version = {{.exported}} LIMIT 1), 0)
    AND {{.where}} AND _version > {{.replaced}} AND {{.age}} > 0
