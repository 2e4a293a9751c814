SELECT column_id, column_ordinal
FROM cdc.captured_columns
WHERE object_id = @p1
ORDER BY column_ordinal
