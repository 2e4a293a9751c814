-- Each column, with its place in the primary key or else the narrowest unique index, or -1.
WITH identifying AS (
    SELECT (indkey::int2[])[0:indnkeyatts - 1] AS columns
    FROM pg_index
    WHERE indrelid = $1::bigint::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indisprimary DESC, indnkeyatts, indkey::text
    LIMIT 1
)
SELECT a.attnum, a.attname::text, t.typname::text, NOT a.attnotnull,
    coalesce((SELECT array_position(columns, a.attnum) - 1 FROM identifying), -1)
FROM pg_attribute AS a
JOIN pg_type AS t ON t.oid = a.atttypid
WHERE a.attrelid = $1::bigint::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
