SELECT pipeline, process, domain, input, checkpoint_key, state, detail, position, lag_ms,
    snapshot_rows, snapshot_total, warning_codes, warning_messages, updated_at,
    -- Readers do not migrate, so the column may be missing.
    least(updated_at, COLUMNS('^state_since$'), updated_at),
    toInt64(dateDiff('second', updated_at, now64(6)))
FROM pipeline_health FINAL
WHERE state != 'retired'
ORDER BY pipeline, updated_at DESC
