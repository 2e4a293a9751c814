-- Turns capture on again after pause.sql or free-log.sql. Run it as sysadmin; running it again is safe.

USE {{name .Database}};
{{include "begin.sql"}}

DECLARE @job sysname = {{text .Job}}, @status int;
DECLARE @command nvarchar(max) = (SELECT s.command FROM msdb.dbo.sysjobsteps AS s
    JOIN msdb.dbo.sysjobs AS j ON j.job_id = s.job_id WHERE j.name = @job AND s.step_id = 1);
IF @command IS NULL OR NOT EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 0 AND LEFT(name, {{len listed}}) = {{text listed}})
    THROW 50000, N'There is nothing to resume on this server: run enable.sql. Nothing was changed.', 1;

{{include "checks.sql"}}

{{include "database.sql"}}

EXEC msdb.dbo.sp_update_job @job_name = @job, @enabled = 1;
EXEC (@command);

PRINT N'Resumed. The Agent job takes up any table that was skipped above.';
