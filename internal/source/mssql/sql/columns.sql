SELECT c.column_id, c.name, COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)),
       c.max_length, c.precision, c.scale, c.is_nullable, c.is_computed, c.collation_name
FROM sys.columns AS c
WHERE c.object_id = @p1
ORDER BY c.column_id
