IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
BEGIN
    DECLARE @instance sysname = N'', @schema sysname, @table sysname;
    WHILE 1 = 1
    BEGIN
        SET @instance = (SELECT MIN(capture_instance) FROM cdc.change_tables
            WHERE LEFT(capture_instance, {{len prefix}}) = {{text prefix}} AND capture_instance > @instance
                AND OBJECT_NAME(source_object_id) IS NOT NULL);
        IF @instance IS NULL
            BREAK;
        SELECT @schema = OBJECT_SCHEMA_NAME(source_object_id), @table = OBJECT_NAME(source_object_id)
        FROM cdc.change_tables WHERE capture_instance = @instance;
        EXEC @status = sys.sp_cdc_disable_table @source_schema = @schema, @source_name = @table, @capture_instance = @instance;
        IF @status <> 0
            THROW 50000, N'A table is still captured: see the error above, and run the script again.', 1;
    END;

    IF EXISTS (SELECT 1 FROM cdc.change_tables WHERE OBJECT_NAME(source_object_id) IS NOT NULL)
        PRINT N'Another reader has capture instances here, so CDC stays on for the database, with its retention and polling interval.';
    ELSE
    BEGIN
        EXEC @status = sys.sp_cdc_disable_db;
        IF @status <> 0
            THROW 50000, N'CDC is still on for the database: see the error above, and run the script again.', 1;
    END;
END;
