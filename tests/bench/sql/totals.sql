SELECT
    toInt64(sum(sign)),
    toInt64(sum(sign * duration_ms)),
    toInt64(sum(sign * (toUnixTimestamp64Milli(started_at) % 1000003 * session + toUnixTimestamp(recorded_at) % 1009)))
FROM measurements
