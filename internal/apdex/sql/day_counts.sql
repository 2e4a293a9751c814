SELECT toDateTime(day, 'UTC') AS start, CAST(config_version, 'String') AS version, n
FROM measurement_days
WHERE domain IN {{list .Domains}} AND day BETWEEN toDate({{time .From}}) AND toDate({{time .To}}) AND n > 0
ORDER BY day
