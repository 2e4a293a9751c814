SELECT name FROM system.tables
WHERE database = currentDatabase() AND match(name, '^_verify_[a-z2-7]{12}$') AND metadata_modification_time < now() - INTERVAL 2 DAY
