-- The live rows of some source keys, each with its version and the highest among its rivals.
-- A version that has expired ranks just above that of imported history.
SELECT {{.key_columns}}, _own, max(_own) OVER (PARTITION BY {{.source_key}}) AS _best
FROM
(
    SELECT {{.key_columns}}, if(max(_version) = '', '00', max(_version)) AS _own
    FROM
    (
        SELECT {{.key_columns}}, '' AS _version, {{.sign}} AS _stored FROM {{.table}} WHERE {{.selected}}
        UNION ALL
        SELECT {{.key_columns}}, _version, 0 FROM {{.log}} WHERE {{.selected}}
        UNION ALL
        SELECT {{.key_columns}}, _version, 0 FROM {{.versions}} WHERE {{.selected}}
    )
    GROUP BY {{.key_columns}}
    HAVING sum(_stored) > 0
)
