SELECT *, 1
FROM ({rows})
WHERE NOT throwIf(
    ({key}) IN (
        SELECT {key} FROM {table} WHERE {nearby}
        UNION ALL
        SELECT {key} FROM {log} WHERE {sign} = -1 AND _version > {oldest} AND {nearby}),
    'not all keys are new: apdex-stream settles them the long way')
