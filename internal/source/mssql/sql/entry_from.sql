SELECT TOP (1) start_lsn, tran_end_time
FROM cdc.lsn_time_mapping
WHERE start_lsn >= @p1
ORDER BY start_lsn
