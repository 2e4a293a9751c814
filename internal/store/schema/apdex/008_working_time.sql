-- The apdex view also groups by week, month and session, keeps to working time, and scores a trial target.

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
    text -> replaceAll(lowerUTF8(trimBoth(text)), 'ё', 'е') AS fold,
    arrayMap(x -> fold(x), arrayFilter(x -> NOT has(lookup.names, x), only['operation'])) AS misspelt,
    arrayMap(name -> has(only['operation'], name) OR has(misspelt, fold(name)), lookup.names) AS named,
    ['minute', 'five_minutes', 'hour', 'day', 'week', 'month'] AS steps,
    arrayConcat(['domain', 'operation', 'user', 'client', 'config_version', 'session'], steps) AS known_keys,
    ['domain', 'operation', 'user', 'client', 'config_version', 'exclude', 'minutes_of_week', 'trial_target_ms'] AS known_filters,
    -- A minute is worked if the last edge at or before it opens a shift.
    arrayMap(x -> toUInt32OrZero(splitByChar('-', x)[1]), only['minutes_of_week']) AS opens,
    arraySort(arrayDistinct(arrayConcat([toUInt32(0)], opens,
        arrayMap(x -> toUInt32OrZero(splitByChar('-', x)[2]), only['minutes_of_week'])))) AS edges,
    toInt64OrZero(only['trial_target_ms'][1]) AS trial_ms,
    (name, given, known) -> arrayMap(x -> concat(name, ' has ', x, ': use ', arrayStringConcat(known, ', ')),
        arrayFilter(x -> NOT has(known, x), given)) AS unknown,
    arrayStringConcat(arrayConcat(
        unknown('group_by', keys, known_keys),
        unknown('filter', mapKeys(only), known_filters),
        unknown('exclude', only['exclude'], ['per_unit', 'outside_profile']),
        unknown('targets', [{targets:String}], ['current', 'historical']),
        if(length(arrayIntersect(keys, steps)) > 1, ['group_by takes one step of time'], []),
        if(arrayExists(x -> NOT match(x, '^[0-9]+-[0-9]+$'), only['minutes_of_week']), ['minutes_of_week takes ranges such as 540-1080'], []),
        if(length(only['trial_target_ms']) > (trial_ms > 0), ['trial_target_ms takes one number above 0'], []),
        if(arrayUniq(mapKeys(only)) < length(only), ['filter has a key twice: put its values in one array'], []),
        arrayMap(x -> concat('the domain ', x, ' is written ', fold(x)),
            arrayFilter(x -> NOT has(lookup.domain_keys, xxh3(x)) AND has(lookup.domain_keys, xxh3(fold(x))), only['domain']))
    ), '; ') AS mistakes,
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
            intDiv(local_second, 86400) AS local_days,
            if(trial_ms > 0, toUInt8(((duration_ms <= trial_ms) + (duration_ms <= 4 * trial_ms)) * NOT frustrated_by_error),
                if(historical, points_then, points)) AS verdict
        SELECT
            if(each_operation, operation_key, if(has(keys, 'domain'), domain_key, 0)) AS key,
            if(has(keys, 'user'), CAST(xxh3(user), 'UInt64'), 0) AS user_key,
            if(has(keys, 'client'), CAST(xxh3(client), 'UInt64'), 0) AS client_key,
            if(has(keys, 'config_version'), CAST(xxh3(config_version), 'UInt64'), 0) AS version_key,
            if(has(keys, 'session'), session, 0) AS session_key,
            toUInt32(if(has(keys, 'minute'), second - second % 60,
                if(has(keys, 'five_minutes'), second - second % 300,
                if(has(keys, 'hour'), second - local_second % 3600,
                if(has(keys, 'day'), local_days,
                if(has(keys, 'week'), toUInt16(toMonday(toDate(toUInt16(local_days)))),
                if(has(keys, 'month'), toUInt16(toStartOfMonth(toDate(toUInt16(local_days)))), 0))))))) AS slot,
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
            -- Unix time began on a Thursday.
            AND (empty(opens) OR has(opens, roundDown(toUInt32((intDiv(local_second, 60) + 3 * 1440) % 10080), edges)))
        GROUP BY key, user_key, client_key, version_key, session_key, slot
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
    if(each_operation, if(trial_ms > 0, trial_ms, transform(step, lookup.target_steps, lookup.step_targets, 1000)), NULL) / 1000 AS target_seconds,
    if(each_operation, if(trial_ms > 0, 'trial', transform(step, lookup.target_steps, lookup.step_origins, '')), '') AS target_origin,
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
    ranks[4] / 1000 AS max_seconds,
    toInt64(session_key) AS session
FROM scores
-- A subquery of its own is run even when there is no row.
WHERE NOT (SELECT throwIf(mistakes != '', mistakes));
