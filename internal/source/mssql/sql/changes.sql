SELECT TOP (@p1) m.tran_end_time, {{.columns}}
FROM {{.table}} AS c
LEFT JOIN cdc.lsn_time_mapping AS m ON m.start_lsn = c.[__$start_lsn]
WHERE {{.where}}
ORDER BY {{.order}}
