-- Lets apdex-stream read the time measurements of one 1C infobase. Run it as sysadmin; running it again is safe.
--
-- It enables change data capture (CDC) for the database and for the tables listed below, and creates a login
-- that can read those tables and their changes, and no other data. No row of 1C is changed.
--
-- With CDC on:
--   * SQL Server Agent must keep running. While its capture job is stopped, the transaction log cannot be
--     truncated, even in the simple recovery model.
--   * TRUNCATE TABLE is refused on these tables.
-- remove.sql undoes it all.

USE {{name .Database}};
SET NOCOUNT ON;

DECLARE @login sysname = {{text .Login}}; -- DOMAIN\user makes a Windows login, which needs no password
DECLARE @password nvarchar(128) = N''; -- set it for the first run, and do not save it in this file
DECLARE @retention_minutes bigint = 10080; -- a reader that is away for longer must take a new snapshot
DECLARE @polling_seconds bigint = 1; -- the capture job's pause between scans of the log

IF IS_SRVROLEMEMBER(N'sysadmin') <> 1
    THROW 50000, N'Run this script as a member of sysadmin.', 1;
IF CONVERT(int, SERVERPROPERTY('EngineEdition')) = 4
    THROW 50000, N'SQL Server Express has no change data capture.', 1;
IF SUSER_ID(@login) IS NULL AND CHARINDEX(N'\', @login) = 0 AND @password = N''
    THROW 50000, N'Set @password at the top of this script. Nothing was changed.', 1;

DECLARE @sql nvarchar(max), @status int;

-- The login.
IF SUSER_ID(@login) IS NULL
BEGIN
    IF CHARINDEX(N'\', @login) > 0
        SET @sql = N'CREATE LOGIN ' + QUOTENAME(@login) + N' FROM WINDOWS;';
    ELSE
        SET @sql = N'CREATE LOGIN ' + QUOTENAME(@login) + N' WITH PASSWORD = N' + QUOTENAME(@password, N'''') + N';';
    EXEC (@sql);
END;
IF SUSER_ID(@login) IS NULL
    THROW 50000, N'The login was not created: see the error above. Nothing was changed.', 1;

-- CDC for the database.
IF NOT EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
BEGIN
    EXEC @status = sys.sp_cdc_enable_db;
    IF @status <> 0
        THROW 50000, N'CDC was not enabled. After error 15517, give the database an owner that exists: ALTER AUTHORIZATION ON DATABASE::name TO sa.', 1;
END;

-- The login's rights. A restored database keeps its user, who must be tied to this server's login.
IF DATABASE_PRINCIPAL_ID({{text role}}) IS NULL
    CREATE ROLE {{role}};
IF DATABASE_PRINCIPAL_ID(@login) IS NULL
    SET @sql = N'CREATE USER ' + QUOTENAME(@login) + N' FOR LOGIN ' + QUOTENAME(@login) + N';';
ELSE
    SET @sql = N'ALTER USER ' + QUOTENAME(@login) + N' WITH LOGIN = ' + QUOTENAME(@login) + N';';
EXEC (@sql);
SET @sql = N'ALTER ROLE {{role}} ADD MEMBER ' + QUOTENAME(@login) + N';';
EXEC (@sql);

GRANT SELECT ON cdc.change_tables TO {{role}};
GRANT SELECT ON cdc.captured_columns TO {{role}};
GRANT SELECT ON cdc.index_columns TO {{role}};
GRANT SELECT ON cdc.lsn_time_mapping TO {{role}};
GRANT SELECT ON cdc.ddl_history TO {{role}};
IF OBJECT_ID(N'dbo._YearOffset') IS NOT NULL
    GRANT SELECT ON dbo._YearOffset TO {{role}}; -- one number, which doctor holds against the pipeline file
GRANT VIEW DATABASE STATE TO {{role}}; -- the health of the capture job, and the size of the log
GRANT VIEW DEFINITION TO {{role}}; -- names of tables, not their rows: to notice that 1C has replaced one

{{include "capture.sql"}}

IF NOT EXISTS (SELECT 1 FROM cdc.change_tables)
    THROW 50000, N'No table is captured: see the messages above.', 1;

-- The login reads the retention, to warn before changes expire.
SET @sql = N'IF DATABASE_PRINCIPAL_ID(N' + QUOTENAME(@login, N'''') + N') IS NULL CREATE USER '
    + QUOTENAME(@login) + N' FOR LOGIN ' + QUOTENAME(@login) + N';';
EXEC msdb.sys.sp_executesql @sql;
SET @sql = N'GRANT SELECT ON dbo.cdc_jobs TO ' + QUOTENAME(@login) + N';';
EXEC msdb.sys.sp_executesql @sql;

-- The jobs serve every reader of this database, so retention is only raised and the pause only shortened.
IF EXISTS (SELECT 1 FROM msdb.dbo.cdc_jobs
    WHERE database_id = DB_ID() AND job_type = N'cleanup' AND retention < @retention_minutes)
    EXEC sys.sp_cdc_change_job @job_type = N'cleanup', @retention = @retention_minutes;

IF EXISTS (SELECT 1 FROM msdb.dbo.cdc_jobs
    WHERE database_id = DB_ID() AND job_type = N'capture' AND pollinginterval > @polling_seconds)
BEGIN
    EXEC sys.sp_cdc_change_job @job_type = N'capture', @pollinginterval = @polling_seconds;
    -- The job reads its settings when it starts. Agent starts and stops jobs in its own time.
    WAITFOR DELAY '00:00:05';
    EXEC sys.sp_cdc_stop_job @job_type = N'capture';
    WAITFOR DELAY '00:00:10';
    EXEC sys.sp_cdc_start_job @job_type = N'capture';
END;

PRINT N'Finished. Run restore-job.sql next; apdex-stream doctor then checks the result.';
