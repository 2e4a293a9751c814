SELECT domain, time_zone, offset_since, offset_seconds, profile, errors_frustrate,
    override_operation, override_name, override_target_ms, retention_seconds, keep_seconds
FROM domains
WHERE domain = {{text .Domain}} AND NOT retired
