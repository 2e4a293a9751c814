-- For an emergency: the transaction log waits for capture (REPLICATION) and is about to stop 1C, or has.
-- Run it as sysadmin. It turns CDC off for EVERY reader of this database. No row of 1C is lost: after
-- resume.sql, apdex-stream sees the gap and reads its tables anew.

USE {{name .Database}};
{{include "begin.sql"}}

DECLARE @job sysname = {{text .Job}}, @running int = 0;

IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_published = 1)
    THROW 50000, N'This database is published for replication, which holds the log too and would lose transactions. Mend the Log Reader Agent instead. Nothing was changed.', 1;
IF NOT EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
    THROW 50000, N'CDC is off here, so it is not what holds the log. Nothing was changed.', 1;

-- Capture must not start again behind the changes that are given up below: no reader would see the gap.
IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = @job)
    EXEC msdb.dbo.sp_update_job @job_name = @job, @enabled = 0;

BEGIN TRY
    EXEC sys.sp_cdc_disable_db;
END TRY
BEGIN CATCH
    PRINT ERROR_MESSAGE();
END CATCH;

-- Turning CDC off writes to the log, so it fails when that is full. The last resort marks the log as read.
IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
BEGIN
    -- Only one session may read the log, and the capture job would also start with Agent.
    IF OBJECT_ID(N'msdb.dbo.cdc_jobs') IS NOT NULL
    BEGIN
        DECLARE @capture sysname = (SELECT s.name FROM msdb.dbo.cdc_jobs AS j JOIN msdb.dbo.sysjobs AS s ON s.job_id = j.job_id
            WHERE j.database_id = DB_ID() AND j.job_type = N'capture');
        IF @capture IS NOT NULL
            EXEC msdb.dbo.sp_update_job @job_name = @capture, @enabled = 0;
        {{include "running.sql"}}
    END;
    IF @running > 0
    BEGIN
        EXEC sys.sp_cdc_stop_job @job_type = N'capture';
        WAITFOR DELAY '00:00:10';
    END;
    EXEC sys.sp_repldone @xactid = NULL, @xact_seqno = NULL, @numtrans = 0, @time = 0, @reset = 1;
    EXEC sys.sp_replflush;
    CHECKPOINT;
    EXEC sys.sp_cdc_disable_db;
END;

IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
    THROW 50000, N'The log is released, but CDC is still on and now has a hole. Back the log up, and run this script again before any other.', 1;
PRINT N'CDC is off. In the full recovery model, back the log up now. Mend capture, and then run resume.sql.';
