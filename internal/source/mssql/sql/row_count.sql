SELECT SUM(p.rows)
FROM sys.partitions AS p
WHERE p.object_id = @p1 AND p.index_id IN (0, 1)
