SELECT argMax(retention_seconds, changed_at) AS seconds FROM domain_settings WHERE domain = {{text .Domain}}
