SELECT CAST(pipeline, 'String') AS name, uniqExact(id) AS count FROM dead_letters GROUP BY pipeline
