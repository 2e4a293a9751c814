INSERT INTO measurements (domain, operation_id, started_at, duration_ms, user, config_version, sign)
SELECT 'erp', toUUID(concat(leftPad(toString(toUInt32(pow(500, rand(1) / 0xFFFFFFFF))), 8, '0'), '-0000-0000-0000-000000000000')),
    now64(3) - toIntervalMillisecond(number * 189) AS start, toInt64(randLogNormal(6, 0.9)), toString(rand(2) % 1000),
    toString(intDiv(toUnixTimestamp(start), 864000)), 1
FROM numbers(14000000)
