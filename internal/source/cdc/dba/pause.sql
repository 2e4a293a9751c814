-- Lifts CDC's restrictions for a configuration update or a load of a .dt file. Run it as sysadmin before, and
-- resume.sql after. It ends capture for all of apdex-stream's domains in this database, and keeps the Agent job
-- from bringing it back. A pipeline waits meanwhile, and then reads its tables anew.

USE {{name .Database}};
{{include "begin.sql"}}

DECLARE @status int;
IF NOT EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 0 AND name = {{text paused}})
    EXEC sys.sp_addextendedproperty @name = {{text paused}}, @value = N'until resume.sql';

{{include "disable.sql"}}

PRINT N'Paused. Run resume.sql when 1C is done.';
