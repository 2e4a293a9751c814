SELECT toDateTime(day, 'UTC') AS start, CAST(config_version, 'String') AS version, n
FROM measurement_days
WHERE domain = {{text .}} AND n > 0
ORDER BY day
