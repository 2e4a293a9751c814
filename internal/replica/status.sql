-- The embedded server has no lasting serverUUID, and a table made ON CLUSTER has one UUID everywhere.
SELECT
    toString(assumeNotNull((
        SELECT if(startsWith(engine, 'Replicated'), serverUUID(), uuid)
        FROM system.tables
        WHERE database = currentDatabase() AND name = 'writer_replicas')))
        AS this_server,
    argMax(server, (claimed_at, server)),
    max(claimed_at),
    now64(6),
    toBool(countIf(NOT mended)),
    minIf(mend_from, NOT mended)
FROM writer_replicas FINAL
WHERE domain = $1
