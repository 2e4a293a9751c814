SELECT count() FROM system.clusters WHERE cluster = ?
