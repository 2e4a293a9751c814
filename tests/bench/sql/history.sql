-- Every {every}th of the rows that nth in data.go makes, as onec_apdex would store them.
INSERT INTO measurements (domain, operation_id, started_at, session, recorded_at, duration_ms, weight, user, failed, comment,
    platform_version, config_name, config_version, client, sign)
WITH
    toUInt64(number * {every}) AS n,
    n * 0x9E3779B97F4A7C15 AS mixed,
    bitXor(mixed, bitShiftRight(mixed, 32)) * 0xD6E8FEB86659FD93 AS h,
    bitShiftRight(bitShiftRight(h, 56) * (bitShiftRight(h, 48) % 256) * {operations}, 16) AS operation,
    {first} + toInt64(toFloat64(n) * {step}) AS started,
    1 + bitShiftRight(h, 32) % 512 AS session,
    1 + intDiv((bitShiftRight(h, 24) % 256) * (bitShiftRight(h, 16) % 256), 8) AS duration,
    arrayMap(i -> toUUID(leftPad(hex(i), 8, '0') || '-0000-0000-0000-000000000000'), range({operations})) AS ids,
    '11.5.' || toString(session % 4) AS version
SELECT 'payments', ids[operation + 1], fromUnixTimestamp64Milli(started, 'UTC'), session, toDateTime(intDiv(started + duration, 1000), 'UTC'),
    duration, 1, 'Оператор ' || toString(session % 200), false,
    '{"Разд":[0],"КонфВер":"' || version || '","Конф":"УправлениеТорговлей","Платф":"8.3.24.1624"}',
    '8.3.24.1624', 'УправлениеТорговлей', version, '', 1
FROM numbers({rows});

-- The log still holds the last 14 of the 100 days, each in the partition of the day it arrived.
INSERT INTO measurements_changes
SELECT *, '00000000002900000f300004.000000000000002900000f300002000000011', started_at,
    now64(6) - toIntervalDay(dateDiff('day', started_at, fromUnixTimestamp64Milli({first}, 'UTC')) + 100)
FROM measurements
WHERE started_at >= fromUnixTimestamp64Milli({first}, 'UTC') + INTERVAL 86 DAY
