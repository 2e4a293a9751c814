SELECT s.name, t.name, c.name, y.name, c.max_length, c.precision, c.scale
FROM sys.tables AS t
JOIN sys.schemas AS s ON s.schema_id = t.schema_id
JOIN sys.columns AS c ON c.object_id = t.object_id
JOIN sys.types AS y ON y.user_type_id = c.user_type_id
WHERE t.name LIKE N'[_]InfoRg[0-9]%' OR t.name LIKE N'[_]Reference[0-9]%'
ORDER BY t.name, c.column_id;
