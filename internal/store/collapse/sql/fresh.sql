SELECT *, 1
FROM ({{.rows}})
WHERE NOT throwIf(
    ({{.source_key}}) IN (
        SELECT {{.source_key}} FROM {{.table}} WHERE {{.nearby}}
        UNION ALL
        SELECT {{.source_key}} FROM {{.log}} WHERE {{.sign}} = -1 AND _version > {{.oldest}} AND {{.about}}
        {{.or_versioned}}),
    'not all keys are new: apdex-stream settles them the long way')
