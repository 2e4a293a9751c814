SELECT virtualtransaction
FROM pg_locks
WHERE mode = 'RowExclusiveLock' AND relation::bigint = ANY ($1::bigint[])
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
