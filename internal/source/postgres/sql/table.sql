SELECT c.oid::bigint, n.nspname::text, c.relname::text
FROM pg_class AS c
JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relname = ANY ($2::text[]::name[]) AND c.relkind IN ('r', 'p')
    AND (lower(n.nspname) = lower($1) OR lower($1) = 'dbo' AND pg_table_is_visible(c.oid))
ORDER BY array_position($2::text[], c.relname::text)
LIMIT 1
