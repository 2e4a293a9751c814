-- A sound key's rows alternate in the order of their insertion: a row, its exact cancel, a row...
SELECT any(_partition_id), hex(sipHash128(toString(tuple({{.key}}))))
FROM {{.table}}
WHERE {{.selected}}
GROUP BY {{.key}}
HAVING arrayExists(
    (_row, _before, _n) -> _row.3 != if(_n % 2 = 1, 1, -1) OR (_row.3 = -1 AND _row.4 != _before.4),
    arraySort(groupArray((_block_number, _part_offset, {{.sign}}, sipHash64(toString(tuple({{.columns}})))))) AS _rows,
    arrayShiftRight(_rows, 1),
    arrayEnumerate(_rows))
LIMIT 5000
