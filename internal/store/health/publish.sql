INSERT INTO pipeline_health (pipeline, process, domain, input, checkpoint_key, state, detail, position,
    lag_ms, snapshot_rows, snapshot_total, warning_codes, warning_messages, state_since)
SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, subtractMilliseconds(now64(6), ?)
