SELECT TOP (1) start_lsn, tran_end_time
FROM cdc.lsn_time_mapping
ORDER BY start_lsn DESC
