-- In the terms of SQL Server's catalog. A reference is bytes of no stated length, so its name tells it.
SELECT n.nspname::text, t.relname::text, a.attname::text,
    CASE
        WHEN y.typname IN ('bytea', 'bool') THEN 'binary'
        WHEN y.typname = 'timestamp' THEN 'datetime2'
        WHEN y.typname IN ('mvarchar', 'mchar', 'varchar', 'bpchar', 'text') THEN 'nvarchar'
        ELSE y.typname::text
    END,
    CASE
        WHEN y.typname = 'bool' THEN 1
        WHEN y.typname = 'bytea' AND a.attname ~* 'rref$' THEN 16
        ELSE coalesce(2 * substring(declared FROM '\((\d+)')::int, -1)
    END,
    coalesce(substring(declared FROM '\((\d+)')::int, 0),
    coalesce(substring(declared FROM ',(\d+)')::int, 0)
FROM pg_class AS t
JOIN pg_namespace AS n ON n.oid = t.relnamespace
JOIN pg_attribute AS a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_type AS y ON y.oid = a.atttypid,
LATERAL format_type(a.atttypid, a.atttypmod) AS declared
WHERE t.relkind IN ('r', 'p') AND t.relname ~* '^_(inforg|reference)\d'
ORDER BY t.relname, a.attnum;
