SELECT count(*), count(*) FILTER (WHERE active), coalesce(min(confirmed_flush_lsn - '0/0') FILTER (WHERE active), 0)::bigint
FROM pg_replication_slots
WHERE slot_type = 'logical' AND database = current_database()
