SELECT TOP (1) error_number, error_message
FROM sys.dm_cdc_errors
ORDER BY entry_time DESC;
