SELECT
    {identity} AS this_server,
    argMax(server, (claimed_at, server)),
    max(claimed_at),
    now64(6),
    toBool(countIf(NOT mended)),
    minIf(mend_from, NOT mended)
FROM writer_replicas FINAL
WHERE domain = $1
