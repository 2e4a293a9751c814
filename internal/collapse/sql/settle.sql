INSERT INTO {table} ({columns}, {sign})
SELECT {columns}, if(_net > 0, 1, -1)
FROM
(
    SELECT {columns}, sum(_delta) AS _net
    FROM
    (
        -- Wanted: the newest logged change of each key, if it is a +1.
        SELECT {columns}, {sign} AS _delta
        FROM
        (
            SELECT {columns}, {sign}
            FROM {log}
            WHERE {selected}
            ORDER BY _version DESC, _arrived_at DESC
            LIMIT 1 BY {key}
        )
        WHERE {sign} = 1

        UNION ALL

        -- Minus stored. The asterisk is empty unless the table has gained a column, and then the
        -- statement fails rather than write cancels that lack it.
        SELECT {columns}, * EXCEPT ({columns}, {sign}), -{sign}
        FROM {table}
        WHERE {selected}
    )
    GROUP BY {columns}
    HAVING _net != 0
)
ARRAY JOIN range(abs(_net)) AS _copy
ORDER BY {key}, _net
