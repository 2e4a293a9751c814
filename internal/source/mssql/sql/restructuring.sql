SELECT COUNT(*) FROM dbo.SchemaStorage WITH (NOLOCK)
HAVING COUNT(*) = 0 OR MIN(Status) <> 100 OR MAX(Status) <> 100
