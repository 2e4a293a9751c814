SELECT argMax(retention_seconds, changed_at) AS seconds, argMax(keep_seconds, changed_at) AS keep
FROM domain_settings WHERE domain = {{text .Domain}}
