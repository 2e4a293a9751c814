SELECT COUNT(*)
FROM sys.indexes AS i
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.object_id = @p1 AND i.has_filter = 0 AND i.is_disabled = 0 AND k.key_ordinal = 1 AND k.column_id = @p2
