SELECT SUM(CAST(f.size AS bigint)), SUM(CAST(FILEPROPERTY(f.name, 'SpaceUsed') AS bigint))
FROM sys.database_files AS f
WHERE f.[type] = 1
