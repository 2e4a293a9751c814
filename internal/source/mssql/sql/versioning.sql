SELECT d.is_read_committed_snapshot_on, d.snapshot_isolation_state
FROM sys.databases AS d
WHERE d.database_id = DB_ID()
