SELECT SUM(CAST(size AS bigint)), SUM(CAST(FILEPROPERTY(name, 'SpaceUsed') AS bigint))
FROM sys.database_files
WHERE type = 1
