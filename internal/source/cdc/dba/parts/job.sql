-- What the Agent job does each minute. It changes nothing while all is in place.
DECLARE @steps nvarchar(max) = {{text (include "steps.sql")}};
SET @steps = N'DECLARE @retention_minutes bigint = ' + CONVERT(nvarchar(20), @retention_minutes)
    + N', @polling_seconds bigint = ' + CONVERT(nvarchar(20), @polling_seconds)
    + N', @log_limit_mb bigint = ' + CONVERT(nvarchar(20), @log_limit_mb) + N';
' + @steps;

-- The step starts in master, and names the database only in a variable: it may be offline, or a secondary.
DECLARE @command nvarchar(max) = N'DECLARE @steps nvarchar(max) = N''' + REPLACE(@steps, N'''', N'''''') + N''';
DECLARE @database sysname = N' + QUOTENAME(@database, N'''') + N';
DECLARE @status int, @run nvarchar(300) = QUOTENAME(@database) + N''.sys.sp_executesql'';
IF EXISTS (SELECT 1 FROM sys.databases WHERE name = @database AND state = 0 AND is_cdc_enabled = 1)
    AND DATABASEPROPERTYEX(@database, ''Updateability'') = N''READ_WRITE''
    EXEC @status = @run @steps;';

-- sa, under whatever name it has: the job must outlive the account of the person who made it.
DECLARE @owner sysname = SUSER_SNAME(0x01);

IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = @job)
    EXEC msdb.dbo.sp_delete_job @job_name = @job;
EXEC msdb.dbo.sp_add_job @job_name = @job, @owner_login_name = @owner,
    @description = N'Keeps capture running on the tables that apdex-stream reads, and keeps a broken capture from filling the log.';
EXEC msdb.dbo.sp_add_jobstep @job_name = @job, @step_name = N'Restore capture and grants',
    @subsystem = N'TSQL', @database_name = N'master', @command = @command;
-- Daily, every minute.
EXEC msdb.dbo.sp_add_jobschedule @job_name = @job, @name = N'Every minute',
    @freq_type = 4, @freq_interval = 1, @freq_subday_type = 4, @freq_subday_interval = 1;
EXEC msdb.dbo.sp_add_jobserver @job_name = @job;
