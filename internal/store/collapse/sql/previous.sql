-- For each asked key and version: the newest logged row below that version, and what else is known of the key.
SELECT _asked, _before.1, _before.2, _live, _top, _known
FROM
(
    SELECT _asked,
        argMaxIf((_json, _version), (_version, _arrival), _place = 'log') OVER earlier AS _before,
        maxIf(_json, _place = 'table') OVER same_key AS _live,
        maxIf(_version, _place != 'asked') OVER same_key AS _top,
        toBool(max(_place != 'asked' AND _place != 'cancel') OVER same_key) AS _known
    FROM
    (
        SELECT {{.key_columns}}, toInt64(rowNumberInAllBlocks()) AS _asked, 'asked' AS _place, _version, toInt64(0) AS _arrival, '' AS _json
        FROM (SELECT {{.aliases}}, _version FROM _asks)
        UNION ALL
        SELECT {{.key_columns}}, -1, if({{.sign}} = 1, 'log', 'cancel'), _version, toUnixTimestamp64Micro(_arrived_at), if({{.sign}} = 1, {{.json}}, '')
        FROM {{.log}} WHERE {{.selected}}
        UNION ALL
        SELECT {{.key_columns}}, -1, 'versions', _version, 0, '' FROM {{.versions}} WHERE {{.selected}}
        UNION ALL
        SELECT {{.key_columns}}, -1, 'table', '', 0, {{.json}} FROM {{.table}} WHERE {{.selected}} GROUP BY {{.columns}} HAVING sum({{.sign}}) > 0
    )
    WINDOW same_key AS (PARTITION BY {{.key}}), earlier AS (PARTITION BY {{.key}} ORDER BY _version, _asked DESC ROWS UNBOUNDED PRECEDING)
)
WHERE _asked >= 0
