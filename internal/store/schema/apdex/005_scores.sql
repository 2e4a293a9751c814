-- Targets and zones as one row of arrays. A join would double the cost of a scan and be paid by
-- every query; constant arrays cost nothing until a column uses them. A history becomes one sorted
-- array of (owner's number, time), in which roundDown finds the step in force.
CREATE OR REPLACE VIEW scoring_lookup {on_cluster} AS
SELECT
    keys, ids, names, titles, targets, per_unit, in_profile,
    arrayPushFront(arrayFlatten(arrayMap((steps, n) -> arrayMap(s -> bitShiftLeft(toInt64(n), 43) + s.1, steps),
        histories, arrayEnumerate(histories))), 0) AS target_steps,
    arrayPushFront(arrayFlatten(histories).2, 1000) AS step_targets,
    arrayPushFront(arrayFlatten(histories).3, 'default') AS step_origins,
    domain_keys, strict, zone_steps, step_offsets
FROM (
    SELECT groupArray(bitXor(xxh3(domain), xxh3(operation_id))) AS keys, groupArray(operation_id) AS ids,
        groupArray(operation) AS names, groupArray(title) AS titles, groupArray(target_ms) AS targets,
        groupArray(toUInt8(per_unit)) AS per_unit, groupArray(toUInt8(in_profile)) AS in_profile,
        groupArray(history) AS histories
    FROM operation_targets
) AS operations, (
    SELECT groupArray(xxh3(domain)) AS domain_keys, groupArray(toUInt8(errors_frustrate)) AS strict,
        arrayPushFront(arrayFlatten(arrayMap((steps, n) -> arrayMap(s -> bitShiftLeft(toInt64(n), 32) + s, steps),
            groupArray(offset_since), arrayEnumerate(domain_keys))), 0) AS zone_steps,
        arrayPushFront(groupArrayArray(offset_seconds), 0) AS step_offsets
    FROM domains
) AS zones;

-- Every stored row with its target and its verdict. satisfied, tolerating and frustrated carry the
-- row's sign, so their sums are right before and after merges. points is 2, 1 or 0, with no sign.
CREATE OR REPLACE VIEW scored_measurements {on_cluster} AS
WITH
    assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup,
    t -> toUInt8(((duration_ms <= t) + (duration_ms <= 4 * t)) * NOT frustrated_by_error) AS verdict
SELECT *,
    if(operation_number = 0, toString(operation_id), transform(operation_key, lookup.keys, lookup.names, '')) AS operation,
    transform(operation_key, lookup.keys, lookup.per_unit, 0) = 1 AS per_unit,
    transform(operation_key, lookup.keys, lookup.in_profile, 0) = 1 AS in_profile,
    verdict(target_ms) AS points,
    verdict(target_then_ms) AS points_then,
    sign * (points = 2) AS satisfied,
    sign * (points = 1) AS tolerating,
    sign * (points = 0) AS frustrated,
    toDate(intDiv(toUnixTimestamp(started_at) + utc_offset, 86400)) AS local_day
FROM (
    SELECT *,
        CAST(xxh3(domain), 'UInt64') AS domain_key,
        bitXor(domain_key, xxh3(operation_id)) AS operation_key,
        transform(operation_key, lookup.keys, arrayEnumerate(lookup.keys), 0) AS operation_number,
        transform(operation_key, lookup.keys, lookup.targets, 1000) AS target_ms,
        transform(
            roundDown(bitShiftLeft(toInt64(operation_number), 43) + toUnixTimestamp64Milli(started_at), lookup.target_steps),
            lookup.target_steps, lookup.step_targets, 1000) AS target_then_ms,
        transform(domain_key, lookup.domain_keys, arrayMap(n -> bitShiftLeft(toInt64(n), 32), arrayEnumerate(lookup.domain_keys)), 0) AS zone_key,
        transform(roundDown(zone_key + toUnixTimestamp(started_at), lookup.zone_steps), lookup.zone_steps, lookup.step_offsets, 0) AS utc_offset,
        has(lookup.strict, 1) AND failed AND transform(domain_key, lookup.domain_keys, lookup.strict, 0) = 1 AS frustrated_by_error
    FROM measurements
    WHERE started_at > toDateTime64(0, 3, 'UTC')
);

-- The score of each group of measurements that started in [since, until). A group with none has no row.
-- Every choice is a constant, so what a query does not ask for is neither read nor computed. Groups
-- are keyed by 64-bit hashes, which is much faster than by strings.
CREATE OR REPLACE VIEW apdex {on_cluster} AS
WITH
    assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup,
    greatest({since:DateTime64(3, 'UTC')}, toDateTime64(0, 3, 'UTC')) AS period_start,
    least({until:DateTime64(3, 'UTC')}, toDateTime64('2106-01-01', 3, 'UTC')) AS period_end,
    {group_by:Array(String)} AS keys,
    {filter:Map(String, Array(String))} AS only,
    {targets:String} = 'historical' AS historical,
    has(keys, 'operation') AS each_operation,
    arrayMap(x -> assumeNotNull(toUUIDOrNull(x)), arrayFilter(x -> toUUIDOrNull(x) IS NOT NULL, only['operation'])) AS given_ids,
    arrayMap(name -> has(only['operation'], name), lookup.names) AS named,
    -- roundDown is several times faster on a short array, so the zones are cut to the period.
    arrayMap((step, next) -> step % 0x100000000 <= greatest(0, toUnixTimestamp64Second(period_end))
            AND (next % 0x100000000 = 0 OR next % 0x100000000 > toUnixTimestamp64Second(period_start)),
        lookup.zone_steps, arrayPushBack(arrayPopFront(lookup.zone_steps), 0)) AS in_period,
    arrayFilter((step, yes) -> yes, lookup.zone_steps, in_period) AS zone_steps,
    -- No search is needed when the chosen domains all keep one offset throughout.
    arrayMap(d -> xxh3(d), only['domain']) AS chosen_keys,
    arrayDistinct(arrayFilter((seconds, step, yes) -> yes AND has(chosen_keys, lookup.domain_keys[bitShiftRight(step, 32)]),
        lookup.step_offsets, lookup.zone_steps, in_period)) AS offsets,
    length(offsets) = 1 AND hasAll(lookup.domain_keys, chosen_keys) AS one_offset,
    counts AS (
        WITH
            toUnixTimestamp(started_at) AS second,
            toUInt32(second + if(one_offset, offsets[1],
                transform(roundDown(zone_key + second, zone_steps), lookup.zone_steps, lookup.step_offsets, 0))) AS local_second,
            if(historical, points_then, points) AS verdict
        SELECT
            if(each_operation, operation_key, if(has(keys, 'domain'), domain_key, 0)) AS key,
            if(has(keys, 'user'), CAST(xxh3(user), 'UInt64'), 0) AS user_key,
            if(has(keys, 'client'), CAST(xxh3(client), 'UInt64'), 0) AS client_key,
            if(has(keys, 'config_version'), CAST(xxh3(config_version), 'UInt64'), 0) AS version_key,
            toUInt32(if(has(keys, 'minute'), second - second % 60,
                if(has(keys, 'five_minutes'), second - second % 300,
                if(has(keys, 'hour'), second - local_second % 3600,
                if(has(keys, 'day'), intDiv(local_second, 86400), 0))))) AS slot,
            if(each_operation OR has(keys, 'domain'), transform(any(domain_key), chosen_keys, only['domain'],
                any(if(empty(only['domain']), domain, ''))), '') AS group_domain,
            if(each_operation, any(operation_id), toUUID('00000000-0000-0000-0000-000000000000')) AS group_operation,
            if(has(keys, 'user'), any(user), '') AS group_user,
            if(has(keys, 'client'), any(client), '') AS group_client,
            if(has(keys, 'config_version'), any(config_version), '') AS group_version,
            if(historical, toUnixTimestamp64Milli(max(started_at)), bitShiftLeft(toInt64(1), 43) - 1) AS target_at,
            sum(sign) AS n,
            sum(sign * verdict) AS n_points,
            sumIf(sign, verdict = 2) AS n_satisfied,
            sumIf(sign, failed) AS n_failed,
            sum(sign * duration_ms) AS total_ms,
            -- Weights add up modulo 2^64, so a cancel, which copies its row, takes that row's weight away.
            quantilesExactWeighted(0.5, 0.95, 0.99, 1)(duration_ms, toUInt64(sign)) AS ranks
        FROM scored_measurements
        WHERE started_at >= period_start AND started_at < period_end
            -- This is what the primary key can use. In a long period it would save less than it costs.
            AND (dateDiff('day', period_start, period_end) > 45
                OR toDate(started_at) BETWEEN toDate(period_start) AND toDate(period_end))
            AND (empty(only['domain']) OR domain IN only['domain'])
            AND (empty(only['operation']) OR has(arrayConcat(given_ids, arrayFilter((id, yes) -> yes, lookup.ids, named)), operation_id))
            AND (empty(only['operation']) OR has(given_ids, operation_id) OR transform(operation_key, lookup.keys, named, 0) = 1)
            AND (empty(only['user']) OR user IN only['user'])
            AND (empty(only['client']) OR client IN only['client'])
            AND (empty(only['config_version']) OR config_version IN only['config_version'])
            AND NOT (has(only['exclude'], 'per_unit') AND per_unit)
            AND NOT (has(only['exclude'], 'outside_profile') AND NOT in_profile)
        GROUP BY key, user_key, client_key, version_key, slot
        HAVING n > 0
    ),
    scores AS (
        SELECT *,
            if(each_operation, transform(key, lookup.keys, arrayEnumerate(lookup.keys), 0), 0) AS number,
            roundDown(bitShiftLeft(toInt64(number), 43) + target_at, lookup.target_steps) AS step,
            -- In integers, since a float cannot round half up exactly.
            intDiv(1000 * n_points + n, 2 * n) AS thousandths
        FROM counts
    )
SELECT
    CAST(group_domain, 'String') AS domain,
    group_operation AS operation_id,
    multiIf(NOT each_operation, '', number = 0, toString(group_operation), transform(key, lookup.keys, lookup.names, '')) AS operation,
    if(number = 0, operation, transform(key, lookup.keys, lookup.titles, '')) AS title,
    CAST(group_user, 'String') AS user,
    CAST(group_client, 'String') AS client,
    CAST(group_version, 'String') AS config_version,
    toDateTime(if(hasAny(keys, ['minute', 'five_minutes', 'hour']), slot, 0), 'UTC') AS time,
    toDate(toUInt16(if(hasAny(keys, ['minute', 'five_minutes', 'hour']), 0, slot))) AS day,
    if(each_operation, transform(step, lookup.target_steps, lookup.step_targets, 1000), NULL) / 1000 AS target_seconds,
    if(each_operation, transform(step, lookup.target_steps, lookup.step_origins, ''), '') AS target_origin,
    toBool(target_origin IN ('catalog', 'default') AND ifNull(target_seconds, 0) = 1) AS automatic_target,
    toBool(number > 0 AND transform(key, lookup.keys, lookup.per_unit, 0) = 1) AS per_unit,
    n AS count,
    n_satisfied AS satisfied,
    n_points - 2 * n_satisfied AS tolerating,
    n - satisfied - tolerating AS frustrated,
    thousandths / 1000 AS apdex,
    multiIf(thousandths <= 500, 'unacceptable', thousandths <= 700, 'very_poor', thousandths <= 850, 'poor',
        thousandths <= 940, 'good', 'excellent') AS level,
    toBool(n < 100) AS small_sample,
    n - n_points / 2 AS harm,
    n_failed AS errors,
    n_failed / n AS error_rate,
    total_ms / n / 1000 AS mean_seconds,
    ranks[1] / 1000 AS p50_seconds,
    ranks[2] / 1000 AS p95_seconds,
    ranks[3] / 1000 AS p99_seconds,
    ranks[4] / 1000 AS max_seconds
FROM scores;
