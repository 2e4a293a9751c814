SELECT TOP (1) start_time, end_time, error_count, tran_count
FROM sys.dm_cdc_log_scan_sessions
WHERE session_id > 0
ORDER BY start_time DESC, session_id DESC
