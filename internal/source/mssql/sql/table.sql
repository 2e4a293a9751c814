SELECT t.object_id, s.name, t.name, t.modify_date
FROM sys.tables AS t
JOIN sys.schemas AS s ON s.schema_id = t.schema_id
WHERE t.object_id = OBJECT_ID(@p1)
