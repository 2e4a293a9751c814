SELECT {{.columns}}, if(_net > 0, 1, -1)
FROM
(
    -- A window sorts rows that are nearly in order. GROUP BY would copy and hash every string.
    SELECT *, sum(_delta) OVER same_row AS _net, row_number() OVER same_row AS _nth
    FROM
    (
        -- Wanted: the newest logged change of each key, if it is a +1.
        SELECT *
        FROM
        (
            SELECT {{.columns}}, {{.sign}} AS _delta
            FROM {{.log}}
            WHERE _version >= {{.oldest}} AND {{.selected}}
            ORDER BY {{.key}}, _version DESC, _arrived_at DESC, _part_offset DESC
            LIMIT 1 BY {{.key}}
        )
        WHERE _delta = 1

        UNION ALL

        -- Minus stored. The asterisk is empty unless the table has gained a column, and then the
        -- statement fails rather than write cancels that lack it.
        SELECT {{.columns}}, * EXCEPT ({{.columns}}, {{.sign}}), -{{.sign}}
        FROM {{.table}}
        WHERE {{.selected}}
    )
    WINDOW same_row AS (PARTITION BY {{.key}}, {{.columns}})
)
ARRAY JOIN range(abs(_net) * (_nth = 1)) AS _copy
ORDER BY {{.key}}, _net
