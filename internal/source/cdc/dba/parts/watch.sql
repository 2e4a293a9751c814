IF NOT EXISTS (SELECT 1 FROM cdc.change_tables)
    RETURN;
-- Beside transactional replication its log reader does the capturing, and a capture job is not allowed.
DECLARE @replicated bit = (SELECT is_published FROM sys.databases WHERE database_id = DB_ID());

-- CDC's two jobs are not in a backup, nor on a new primary, and are dropped with the last captured table.
-- They serve every reader of the database, so retention is only raised and the pause only shortened.
DECLARE @retention bigint, @polling bigint, @restart bit = 0;
IF OBJECT_ID(N'msdb.dbo.cdc_jobs') IS NOT NULL
BEGIN
    SET @retention = (SELECT retention FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() AND job_type = N'cleanup');
    SET @polling = (SELECT pollinginterval FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() AND job_type = N'capture');
END;
IF @retention IS NULL
    EXEC sys.sp_cdc_add_job @job_type = N'cleanup', @start_job = 0, @retention = @retention_minutes;
ELSE IF @retention < @retention_minutes
    EXEC sys.sp_cdc_change_job @job_type = N'cleanup', @retention = @retention_minutes;
IF @replicated = 1
    RETURN;
IF @polling IS NULL
    EXEC sys.sp_cdc_add_job @job_type = N'capture', @pollinginterval = @polling_seconds;
ELSE IF @polling > @polling_seconds
BEGIN
    EXEC sys.sp_cdc_change_job @job_type = N'capture', @pollinginterval = @polling_seconds;
    SET @restart = 1; -- the job reads its settings when it starts
END;

-- Agent starts and stops jobs in its own time, so the first look only waits.
DECLARE @running int, @looks int = 0, @stopped bit = 0;
WHILE 1 = 1
BEGIN
    {{include "running.sql"}}
    IF @running > 0 AND @restart = 0 OR @looks = 8
        BREAK;
    IF @looks > 0 AND @running = 0
    BEGIN
        EXEC sys.sp_cdc_start_job @job_type = N'capture';
        SET @restart = 0;
    END
    ELSE IF @looks > 0 AND @stopped = 0
    BEGIN
        EXEC sys.sp_cdc_stop_job @job_type = N'capture';
        SET @stopped = 1;
    END;
    SET @looks = @looks + 1;
    WAITFOR DELAY '00:00:05';
END;

-- Capture is broken when it holds the log, is an hour behind, and has not begun a good scan in that hour.
DECLARE @hour_ago datetime = DATEADD(hour, -1, GETDATE());
IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND log_reuse_wait_desc = N'REPLICATION')
    AND COALESCE((SELECT TOP (1) tran_end_time FROM cdc.lsn_time_mapping ORDER BY start_lsn DESC), (SELECT MAX(create_date) FROM cdc.change_tables)) < @hour_ago
    AND NOT EXISTS (SELECT 1 FROM sys.dm_cdc_log_scan_sessions WHERE session_id > 0 AND error_count = 0 AND start_time > @hour_ago)
BEGIN
    DECLARE @name sysname = DB_NAME(), @used_mb bigint, @most_mb bigint;
    SELECT @used_mb = SUM(CONVERT(bigint, FILEPROPERTY(name, 'SpaceUsed'))) / 128,
        @most_mb = CASE WHEN MIN(max_size) >= 0 THEN SUM(CONVERT(bigint, CASE WHEN growth = 0 THEN size ELSE max_size END)) / 128 END
    FROM sys.database_files WHERE [type] = 1;
    -- 1C comes before the measurements. But another reader's capture is not this job's to end.
    IF (@used_mb >= @log_limit_mb OR @used_mb >= @most_mb * 0.8)
        AND NOT EXISTS (SELECT 1 FROM cdc.change_tables WHERE LEFT(capture_instance, {{len prefix}}) <> {{text prefix}})
    BEGIN
        EXEC @result = sys.sp_cdc_disable_db;
        IF @result = 0
        BEGIN
            RAISERROR(N'apdex-stream turned CDC off in %s, since a broken capture job was filling the log. Mend the job, and run resume.sql.', 16, 1, @name) WITH LOG;
            RETURN;
        END;
    END;
    RAISERROR(N'Capture in %s has been broken for an hour, and the transaction log is growing. Read sys.dm_cdc_errors. In an emergency run free-log.sql.', 16, 1, @name) WITH LOG;
END;
IF @running = 0
    THROW 50000, N'The capture job does not stay running, so the transaction log cannot be truncated. Read its history in Agent. Until it is mended, run pause.sql.', 1;
