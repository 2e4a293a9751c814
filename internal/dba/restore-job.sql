-- Creates a SQL Server Agent job that restores capture and grants after 1C restructures a table.
-- Run it as sysadmin after enable.sql, on every replica of an availability group; running it again is safe.
--
-- To restructure a table, 1C copies it and drops the original, which ends its capture and its grants.
-- The job looks once a minute, and changes nothing while all is in place. apdex-stream then takes a new
-- snapshot of the table by itself. The job does nothing on a secondary, or when CDC is off for the database.

USE msdb;
SET NOCOUNT ON;

DECLARE @database sysname = {{text .Database}};
DECLARE @job sysname = {{text .Job}};

-- The same steps as in enable.sql.
DECLARE @steps nvarchar(max) = {{text (print "SET NOCOUNT ON;\nSET LOCK_TIMEOUT 5000; -- give way to 1C, and try again in a minute\n\n" (include "capture.sql"))}};

IF IS_SRVROLEMEMBER(N'sysadmin') <> 1
    THROW 50000, N'Run this script as a member of sysadmin.', 1;
IF DB_ID(@database) IS NULL
    THROW 50000, N'The database named at the top of this script is not on this server.', 1;

-- The step starts in master, and names the database only in a variable: it may be offline, or a secondary.
DECLARE @command nvarchar(max) = N'DECLARE @steps nvarchar(max) = N''' + REPLACE(@steps, N'''', N'''''') + N''';
DECLARE @database sysname = N' + QUOTENAME(@database, N'''') + N';
DECLARE @status int, @run nvarchar(300) = QUOTENAME(@database) + N''.sys.sp_executesql'';
IF EXISTS (SELECT 1 FROM sys.databases WHERE name = @database AND state = 0 AND is_cdc_enabled = 1)
    AND DATABASEPROPERTYEX(@database, ''Updateability'') = N''READ_WRITE''
    EXEC @status = @run @steps;';

-- sa, under whatever name it has: the job must outlive the account of the person who made it.
DECLARE @owner sysname = SUSER_SNAME(0x01);

IF EXISTS (SELECT 1 FROM dbo.sysjobs WHERE name = @job)
    EXEC dbo.sp_delete_job @job_name = @job;
EXEC dbo.sp_add_job @job_name = @job, @owner_login_name = @owner,
    @description = N'Enables CDC and grants again on the tables that apdex-stream reads, after 1C has replaced them.';
EXEC dbo.sp_add_jobstep @job_name = @job, @step_name = N'Restore capture and grants',
    @subsystem = N'TSQL', @database_name = N'master', @command = @command;
-- Daily, every minute.
EXEC dbo.sp_add_jobschedule @job_name = @job, @name = N'Every minute',
    @freq_type = 4, @freq_interval = 1, @freq_subday_type = 4, @freq_subday_interval = 1;
EXEC dbo.sp_add_jobserver @job_name = @job;

PRINT N'Finished.';
