-- A key's net count, and its live row. A delete may carry other values than its insert, so rows are
-- netted by the key alone.
SELECT sum(_net), argMax(_values, _net)
FROM (
    SELECT tuple({key}) AS _key, [{values}] AS _values, sum(toInt64({sign})) AS _net
    FROM {table}
    WHERE {where}
    GROUP BY _key, _values
)
GROUP BY _key
