-- Undoes enable.sql and restore-job.sql. Stop the pipeline, then run it as sysadmin; running it again is safe.
-- No row of 1C and nothing in ClickHouse is touched. What other readers use is left in place.

USE {{name .Database}};
{{include "begin.sql"}}

DECLARE @login sysname = {{text .Login}};
DECLARE @job sysname = {{text .Job}};
-- Only a login that init has named is dropped by default: another may serve more than this pipeline.
DECLARE @drop_login bit = {{if .OwnLogin}}1{{else}}0{{end}};
DECLARE @sql nvarchar(max), @status int;

{{include "unlist.sql"}}
DECLARE @others int = (SELECT COUNT(*) FROM sys.extended_properties WHERE class = 0 AND LEFT(name, {{len listed}}) = {{text listed}});

IF (@drop_login = 1 OR @others = 0) AND DATABASE_PRINCIPAL_ID(@login) IS NOT NULL AND DATABASE_PRINCIPAL_ID({{text role}}) IS NOT NULL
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

IF @others > 0 OR EXISTS (SELECT 1 FROM sys.database_role_members WHERE role_principal_id = DATABASE_PRINCIPAL_ID({{text role}}))
BEGIN
    PRINT N'Another pipeline reads this database, so capture and the job stay.';
    RETURN;
END;

{{include "disable.sql"}}

-- The job goes last: it watches the log for as long as anything is captured.
IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = @job)
    EXEC msdb.dbo.sp_delete_job @job_name = @job;
IF DATABASE_PRINCIPAL_ID({{text role}}) IS NOT NULL
    DROP ROLE {{role}};
IF EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 0 AND name = {{text paused}})
    EXEC sys.sp_dropextendedproperty @name = {{text paused}};

PRINT N'Finished.';
