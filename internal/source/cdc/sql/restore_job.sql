SELECT enabled
FROM msdb.dbo.sysjobs
WHERE name = @p1;
