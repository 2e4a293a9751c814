SET @running = (SELECT COUNT(*) FROM msdb.dbo.cdc_jobs AS j JOIN msdb.dbo.sysjobactivity AS a ON a.job_id = j.job_id
            WHERE j.database_id = DB_ID() AND j.job_type = N'capture' AND a.session_id = (SELECT MAX(session_id) FROM msdb.dbo.syssessions)
                AND a.start_execution_date IS NOT NULL AND a.stop_execution_date IS NULL);
