-- The live rows of the few source keys that have rows of several ages, and whether each has a later rival.
SELECT {{.key_columns}}, {{.age}} < max({{.age}}) OVER (PARTITION BY {{.source_key}}) AS _replaced
FROM
(
    SELECT {{.key_columns}}
    FROM {{.table}}
    WHERE {{.where}} AND ({{.source_key}}) IN (
        SELECT {{.source_key}} FROM {{.table}} WHERE {{.where}} GROUP BY {{.source_key}} HAVING min({{.age}}) < max({{.age}}))
    GROUP BY {{.key_columns}}
    HAVING sum({{.sign}}) > 0
)
