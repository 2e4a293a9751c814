-- A key's net count, its live row, and whether that is marked as deleted. A delete may carry other
-- values than its insert, so rows are netted by the key alone. Of equal versions, a marked row wins.
SELECT sum(_net), argMax(_values, (_net > 0, _latest, _net)), toBool(argMax(_marked, (_net > 0, _latest, _marked)))
FROM (
    SELECT tuple({{.key}}) AS _key, [{{.values}}] AS _values, ifNull(lower(toString({{.deleted}})), '') IN ('1', 'true', 'd') AS _marked,
        assumeNotNull(max({{.version}})) AS _latest, sum(toInt64({{.sign}})) AS _net
    FROM {{.table}}
    WHERE {{.where}}
    GROUP BY _key, _values, _marked
)
GROUP BY _key
