SELECT c.capture_instance, c.object_id, c.source_object_id, c.start_lsn, c.create_date, t.modify_date,
       t.is_tracked_by_cdc
FROM cdc.change_tables AS c
LEFT JOIN sys.tables AS t ON t.object_id = c.source_object_id
ORDER BY c.create_date, c.object_id
