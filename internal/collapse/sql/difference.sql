SELECT {columns}, if(_net > 0, 1, -1)
FROM
(
    -- A window sorts rows that are nearly in order. GROUP BY would copy and hash every string.
    SELECT *, sum(_delta) OVER same_row AS _net, row_number() OVER same_row AS _nth, max(_stale) OVER same_key AS _skip
    FROM
    (
        -- Wanted: the newest logged change of each key, if it is a +1. A kept version above it makes the key stale.
        SELECT {columns}, _delta, _delta = 0 AS _stale
        FROM
        (
            SELECT *
            FROM
            (
                SELECT {columns}, {sign} AS _delta, _version, toUnixTimestamp64Micro(_arrived_at) AS _arrival, _part_offset AS _nth
                FROM {log}
                WHERE _version >= {oldest} AND {selected}
                UNION ALL
                SELECT {padded}, 0, _version, 0, 0
                FROM {versions}
                WHERE _version > {oldest} AND {selected}
            )
            ORDER BY {key}, _version DESC, _arrival DESC, _nth DESC
            LIMIT 1 BY {key}
        )
        WHERE _delta != -1

        UNION ALL

        -- Minus stored. The asterisk is empty unless the table has gained a column, and then the
        -- statement fails rather than write cancels that lack it.
        SELECT {columns}, * EXCEPT ({columns}, {sign}), -{sign}, 0
        FROM {table}
        WHERE {selected}
    )
    WINDOW same_row AS (PARTITION BY {key}, {columns}), same_key AS (PARTITION BY {key})
)
ARRAY JOIN range(abs(_net) * (_nth = 1) * (_skip = 0)) AS _copy
ORDER BY {key}, _net
