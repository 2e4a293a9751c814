SELECT pollinginterval
FROM msdb.dbo.cdc_jobs
WHERE database_id = DB_ID() AND job_type = N'capture';
