-- One reading of the measurements gives a build its figures and its checksum, so the two cannot part.
INSERT INTO measurement_totals
WITH
    assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup,
    indexOf((lookup).domain_keys, xxh3({{text .Domain}})) AS place,
    toUnixTimestamp(started_at) + utc_offset AS local_second,
    toDateTime64(toStartOfFifteenMinutes(max(started_at)), 3, 'UTC') AS quarter,
    bitShiftLeft(toInt64(any(operation_number)), 43) AS owner,
    roundDown(owner + toUnixTimestamp64Milli(max(started_at)), (lookup).target_steps) - owner AS target_since
SELECT {{text .Domain}}, {{text .Kind}}, toDate(started_at) AS day, cityHash64({{text .Token}}, day), (lookup).settings[place], (lookup).domain_rules[place],
{{- if eq .Kind "users"}}
    0, toUUID('00000000-0000-0000-0000-000000000000'), 0, per_unit, in_profile, any(user), any(client),
{{- else}}
    transform(operation_key, (lookup).keys, (lookup).rules, toUInt64(0)), any(operation_id), operation_key, any(per_unit), any(in_profile), '', '',
{{- end}}
    any(config_version), utc_offset, if(target_since > toUnixTimestamp64Milli(quarter), max(started_at), quarter),
    sum(sign), sum(satisfied), sum(tolerating), sumIf(sign, points_then = 2) - sum(satisfied), sum(sign * (points_then - points)),
    sumIf(sign, failed), sum(sign * duration_ms),
    sum(sum(toUInt64(sign) * cityHash64(operation_id, started_at, duration_ms, failed, xxh3(user), xxh3(client), xxh3(config_version)))) OVER (PARTITION BY day),
    arraySort(groupArrayIf(duration_ms, sign > 0)), arraySort(groupArrayIf(duration_ms, sign < 0))
FROM scored_measurements
WHERE domain = {{text .Domain}} AND toDate(started_at) IN {{list .Days}}
GROUP BY day, utc_offset, CAST(xxh3(config_version), 'UInt64'),
    {{- if eq .Kind "users"}} CAST(xxh3(user), 'UInt64'), CAST(xxh3(client), 'UInt64'), per_unit, in_profile, intDiv(local_second, 86400)
    {{- else if eq .Kind "operations"}} operation_key, intDiv(local_second, 86400)
    {{- else}} operation_key, toUInt32(local_second - local_second % 3600 - utc_offset){{end}}
