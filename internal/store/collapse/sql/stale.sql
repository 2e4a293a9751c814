SELECT * FROM ({{.difference}})
WHERE ({{.key}}) NOT IN (
    SELECT {{.key}}
    FROM
    (
        SELECT {{.key_columns}}, _version AS _logged, '' AS _kept FROM {{.log}} WHERE _version >= {{.oldest}} AND {{.selected}}
        UNION ALL
        SELECT {{.key_columns}}, '', _version FROM {{.versions}} WHERE _version > {{.oldest}} AND {{.selected}}
    )
    GROUP BY {{.key}}
    HAVING max(_kept) > max(_logged))
