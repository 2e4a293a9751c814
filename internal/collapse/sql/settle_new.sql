INSERT INTO {table} ({columns}, {sign})
SELECT *, 1
FROM ({rows})
WHERE NOT throwIf(
    (SELECT uniqExact(tuple({key})) FROM ({rows})) != {count} OR ({key}) IN (
        SELECT {key} FROM {table} WHERE {nearby}
        UNION ALL
        SELECT {key} FROM {log} WHERE {sign} = -1 AND {nearby}),
    'not all keys are new: apdex-stream settles them the long way')
