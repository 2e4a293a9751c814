SELECT {key_columns}, 1 AS _stored FROM {log} WHERE {where}
UNION ALL
SELECT {key_columns}, 0 FROM ({query})
