-- When the oldest insert that this replica has not fetched was made. A read-only one cannot tell.
SELECT minOrNull(if(is_readonly, toDateTime(0), inserts_oldest_time))
FROM system.replicas
WHERE database = currentDatabase() AND (inserts_in_queue > 0 OR is_readonly)
