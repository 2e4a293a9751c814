-- CDC for the database.
IF NOT EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
BEGIN
    EXEC @status = sys.sp_cdc_enable_db;
    IF @status <> 0
        THROW 50000, N'CDC was not enabled. After error 15517, give the database an owner that exists: ALTER AUTHORIZATION ON DATABASE::name TO sa.', 1;
END;
IF EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 0 AND name = {{text paused}})
    EXEC sys.sp_dropextendedproperty @name = {{text paused}};
