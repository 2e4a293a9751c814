SELECT d.name, d.is_cdc_enabled, d.log_reuse_wait_desc, d.group_database_id,
       r.database_guid, r.recovery_fork_guid, SYSDATETIMEOFFSET(),
       CONVERT(nvarchar(128), DATABASEPROPERTYEX(d.name, 'Updateability'))
FROM sys.databases AS d
LEFT JOIN sys.database_recovery_status AS r ON r.database_id = d.database_id
WHERE d.database_id = DB_ID()
