-- Undoes enable.sql and restore-job.sql. Stop the pipeline, then run it as sysadmin; running it again is safe.
-- No row of 1C and nothing in ClickHouse is touched. What other readers use is left in place.

USE {{name .Database}};
SET NOCOUNT ON;

DECLARE @login sysname = {{text .Login}};
DECLARE @job sysname = {{text .Job}};
-- Only a login that init has named is dropped by default: another may serve more than this pipeline.
DECLARE @drop_login bit = {{if .OwnLogin}}1{{else}}0{{end}};

IF IS_SRVROLEMEMBER(N'sysadmin') <> 1
    THROW 50000, N'Run this script as a member of sysadmin.', 1;

DECLARE @sql nvarchar(max);

IF DATABASE_PRINCIPAL_ID(@login) IS NOT NULL AND DATABASE_PRINCIPAL_ID({{text role}}) IS NOT NULL
BEGIN
    SET @sql = N'ALTER ROLE {{role}} DROP MEMBER ' + QUOTENAME(@login) + N';';
    EXEC (@sql);
END;
IF @drop_login = 1
BEGIN
    SET @sql = N'IF DATABASE_PRINCIPAL_ID(N' + QUOTENAME(@login, N'''') + N') IS NOT NULL DROP USER ' + QUOTENAME(@login) + N';';
    EXEC (@sql);
    EXEC msdb.sys.sp_executesql @sql;
    SET @sql = N'DROP LOGIN ' + QUOTENAME(@login) + N';';
    IF SUSER_ID(@login) IS NOT NULL
        EXEC (@sql);
END;

IF EXISTS (SELECT 1 FROM sys.database_role_members WHERE role_principal_id = DATABASE_PRINCIPAL_ID({{text role}}))
BEGIN
    PRINT N'Another pipeline reads this database, so capture and the job stay.';
    RETURN;
END;

-- The job goes first, or it would enable capture again.
IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = @job)
    EXEC msdb.dbo.sp_delete_job @job_name = @job;
IF DATABASE_PRINCIPAL_ID({{text role}}) IS NOT NULL
    DROP ROLE {{role}};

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
        EXEC sys.sp_cdc_disable_table @source_schema = @schema, @source_name = @table, @capture_instance = @instance;
    END;

    IF EXISTS (SELECT 1 FROM cdc.change_tables WHERE OBJECT_NAME(source_object_id) IS NOT NULL)
        PRINT N'Other tables are captured, so CDC stays on for the database, with its retention and polling interval.';
    ELSE
        EXEC sys.sp_cdc_disable_db;
END;

PRINT N'Finished.';
