-- The apdex view reads whole days from totals, and the rest from the measurements.
--
-- Nothing tells the totals of a delete, a repair or a lost part. They are checked at each reading instead:
-- a projection keeps a checksum of each day's measurements, and a build of a day's totals counts only
-- while it has that checksum and all those measurements. ClickHouse keeps a projection true to its part.
ALTER TABLE measurements {on_cluster}
    MODIFY SETTING deduplicate_merge_projection_mode = 'rebuild', lightweight_mutation_projection_mode = 'rebuild';

ALTER TABLE measurements {on_cluster} ADD PROJECTION IF NOT EXISTS days (
    SELECT domain, toDate(started_at), config_version, sum(sign),
        sum(toUInt64(sign) * cityHash64(operation_id, started_at, duration_ms, failed, xxh3(user), xxh3(client), xxh3(config_version)))
    GROUP BY domain, toDate(started_at), config_version
);

-- This goes on in the background. A part that lacks the projection is read in full.
ALTER TABLE measurements {on_cluster} MATERIALIZE PROJECTION days;

-- The projection, word for word.
CREATE OR REPLACE VIEW measurement_days {on_cluster} AS
SELECT domain, toDate(started_at) AS day, config_version, sum(sign) AS n,
    sum(toUInt64(sign) * cityHash64(operation_id, started_at, duration_ms, failed, xxh3(user), xxh3(client), xxh3(config_version))) AS checksum
FROM measurements
GROUP BY domain, day, config_version;

-- Each day of UTC is summed by local hour, for each operation; and by local day, for each operation and for each
-- user and client. Versions are kept apart in all.
CREATE TABLE IF NOT EXISTS measurement_totals {on_cluster}
(
    domain         LowCardinality(String),
    kind           Enum8('hours' = 1, 'operations' = 2, 'users' = 3),
    day            Date,
    build          UInt64 COMMENT 'The rows that one statement made of one day, all of one kind',
    settings       UInt64 COMMENT 'With domain_rule and rule: the digests of scoring_lookup that the verdicts rest on',
    domain_rule    UInt64,
    rule           UInt64,
    operation_id   UUID,
    operation_key  UInt64,
    per_unit       Bool,
    in_profile     Bool,
    user           LowCardinality(String),
    client         LowCardinality(String),
    config_version LowCardinality(String),
    utc_offset     Int32,
    started_at     DateTime64(3, 'UTC') COMMENT 'In the same quarter of an hour as the latest, and under the same target' CODEC(Delta, ZSTD(1)),
    n              Int32 CODEC(T64, ZSTD(1)),
    satisfied      Int32 CODEC(T64, ZSTD(1)),
    tolerating     Int32 CODEC(T64, ZSTD(1)),
    more_satisfied Int32 COMMENT 'With more_points: what historical targets add' CODEC(ZSTD(1)),
    more_points    Int32 CODEC(ZSTD(1)),
    failed         Int32 CODEC(T64, ZSTD(1)),
    total_ms       Int64 CODEC(T64, LZ4),
    checksum       UInt64 COMMENT 'Of the whole day',
    -- Only a query for percentiles reads these two. Sorted, a duration takes about a byte.
    durations      Array(Int64) CODEC(Delta, ZSTD(1)),
    cancels        Array(Int64) CODEC(Delta, ZSTD(1)),
    PROJECTION builds (
        SELECT domain, day, kind, build, settings, domain_rule, checksum, sum(n)
        GROUP BY domain, day, kind, build, settings, domain_rule, checksum),
    PROJECTION rules (SELECT operation_id, operation_key, rule, count() GROUP BY operation_id, operation_key, rule)
)
ENGINE = {replicated}MergeTree
PARTITION BY (kind, toYear(day))
ORDER BY (domain, operation_id, day, build, started_at)
SETTINGS {durable}, index_granularity = 1024, min_bytes_for_wide_part = 0;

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
    domain_keys, strict, zone_steps, step_offsets, rules, settings,
    arrayMap(d -> arraySum((rule, owner) -> rule * (owner = d), rules, owners), domain_keys) AS domain_rules
FROM (
    SELECT groupArray(bitXor(xxh3(domain), xxh3(operation_id))) AS keys, groupArray(operation_id) AS ids,
        groupArray(operation) AS names, groupArray(title) AS titles, groupArray(target_ms) AS targets,
        groupArray(toUInt8(per_unit)) AS per_unit, groupArray(toUInt8(in_profile)) AS in_profile,
        groupArray(history) AS histories, groupArray(xxh3(domain)) AS owners, groupArray(rule) AS rules
    FROM (
        -- A digest of all that decides an operation's verdicts. It is 0 for one that is scored as if unknown.
        SELECT *, if(length(history) = 1 AND target_ms = 1000 AND NOT per_unit AND NOT in_profile, 0,
            cityHash64(operation_id, history, per_unit, in_profile)) AS rule
        FROM operation_targets
    )
) AS operations, (
    SELECT groupArray(xxh3(domain)) AS domain_keys, groupArray(toUInt8(errors_frustrate)) AS strict,
        arrayPushFront(arrayFlatten(arrayMap((steps, n) -> arrayMap(s -> bitShiftLeft(toInt64(n), 32) + s, steps),
            groupArray(offset_since), arrayEnumerate(domain_keys))), 0) AS zone_steps,
        arrayPushFront(groupArrayArray(offset_seconds), 0) AS step_offsets,
        groupArray(cityHash64(errors_frustrate, offset_since, offset_seconds)) AS settings
    FROM domains
) AS zones;

-- Every stored row with its target and its verdict. satisfied, tolerating and frustrated carry the
-- row's sign, so their sums are right before and after merges. points is 2, 1 or 0, with no sign.
-- Here and below, (lookup).x is planned much faster than lookup.x, which resolves the alias anew.
CREATE OR REPLACE VIEW scored_measurements {on_cluster} AS
WITH
    assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup,
    t -> toUInt8(((duration_ms <= t) + (duration_ms <= 4 * t)) * NOT frustrated_by_error) AS verdict
SELECT *,
    if(operation_number = 0, toString(operation_id), transform(operation_key, (lookup).keys, (lookup).names, '')) AS operation,
    transform(operation_key, (lookup).keys, (lookup).per_unit, 0) = 1 AS per_unit,
    transform(operation_key, (lookup).keys, (lookup).in_profile, 0) = 1 AS in_profile,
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
        transform(operation_key, (lookup).keys, arrayEnumerate((lookup).keys), 0) AS operation_number,
        transform(operation_key, (lookup).keys, (lookup).targets, 1000) AS target_ms,
        transform(
            roundDown(bitShiftLeft(toInt64(operation_number), 43) + toUnixTimestamp64Milli(started_at), (lookup).target_steps),
            (lookup).target_steps, (lookup).step_targets, 1000) AS target_then_ms,
        transform(domain_key, (lookup).domain_keys, arrayMap(n -> bitShiftLeft(toInt64(n), 32), arrayEnumerate((lookup).domain_keys)), 0) AS zone_key,
        transform(roundDown(zone_key + toUnixTimestamp(started_at), (lookup).zone_steps), (lookup).zone_steps, (lookup).step_offsets, 0) AS utc_offset,
        has((lookup).strict, 1) AND failed AND transform(domain_key, (lookup).domain_keys, (lookup).strict, 0) = 1 AS frustrated_by_error
    FROM measurements
    WHERE started_at > toDateTime64(0, 3, 'UTC')
);

-- The operations that some build has scored by another rule than today's.
CREATE OR REPLACE VIEW edited_operations {on_cluster} AS
WITH assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup
SELECT groupUniqArray(operation_id) AS ids
FROM (SELECT operation_id, operation_key, rule, count() FROM measurement_totals GROUP BY operation_id, operation_key, rule)
WHERE rule != transform(operation_key, (lookup).keys, (lookup).rules, toUInt64(0));

-- Each day that has measurements or totals. Its builds are those that agree with the measurements; a stale one
-- has a verdict by an earlier target.
CREATE OR REPLACE VIEW day_builds {on_cluster} AS
WITH assumeNotNull((SELECT * FROM scoring_lookup)) AS lookup
SELECT domain, day, sumIf(rows, build = 0) AS measurements, sumIf(checksum, build = 0) AS checksum_now,
    groupArrayIf((build, kind, stale, rows, checksum, same_settings), build != 0) AS stored,
    arrayFilter(b -> b.4 = measurements AND b.5 = checksum_now AND b.6, stored) AS builds
FROM (
    SELECT domain, day, toUInt64(0) AS build, toUInt8(0) AS kind, false AS stale, n AS rows, checksum, false AS same_settings FROM measurement_days
    UNION ALL
    WITH indexOf((lookup).domain_keys, xxh3(domain)) AS place
    SELECT domain, day, build, toUInt8(kind), toBool(domain_rule != (lookup).domain_rules[place]), sum(n), checksum,
        toBool(place > 0 AND settings = (lookup).settings[place])
    FROM measurement_totals
    GROUP BY domain, day, kind, build, settings, domain_rule, checksum
)
GROUP BY domain, day;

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
    arrayMap(x -> fold(x), arrayFilter(x -> NOT has((lookup).names, x), only['operation'])) AS misspelt,
    arrayMap(name -> has(only['operation'], name) OR has(misspelt, fold(name)), (lookup).names) AS named,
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
            arrayFilter(x -> NOT has((lookup).domain_keys, xxh3(x)) AND has((lookup).domain_keys, xxh3(fold(x))), only['domain']))
    ), '; ') AS mistakes,
    -- roundDown is several times faster on a short array, so the zones are cut to the period.
    arrayMap((step, next) -> step % 0x100000000 <= greatest(0, toUnixTimestamp64Second(period_end))
            AND (next % 0x100000000 = 0 OR next % 0x100000000 > toUnixTimestamp64Second(period_start)),
        (lookup).zone_steps, arrayPushBack(arrayPopFront((lookup).zone_steps), 0)) AS in_period,
    arrayFilter((step, yes) -> yes, (lookup).zone_steps, in_period) AS zone_steps,
    -- No search is needed when the chosen domains all keep one offset throughout.
    arrayMap(d -> xxh3(d), only['domain']) AS chosen_keys,
    arrayDistinct(arrayFilter((seconds, step, yes) -> yes AND has(chosen_keys, (lookup).domain_keys[bitShiftRight(step, 32)]),
        (lookup).step_offsets, (lookup).zone_steps, in_period)) AS offsets,
    length(offsets) = 1 AND hasAll((lookup).domain_keys, chosen_keys) AS one_offset,
    hasAny(keys, ['user', 'client']) OR notEmpty(only['user']) OR notEmpty(only['client']) AS needs_users,
    each_operation OR notEmpty(only['operation']) AS needs_operations,
    has(keys, 'hour') OR notEmpty(opens) AS needs_hours,
    toUInt8(multiIf(needs_users, 3, needs_hours, 1, 2)) AS wanted_kind,
    toDate(intDiv(toUnixTimestamp64Milli(period_start) + 86399999, 86400000)) AS first_whole_day,
    toDate(period_end) AS end_of_whole_days,
    first_whole_day < end_of_whole_days AND NOT (needs_users AND (needs_operations OR needs_hours)) AND trial_ms = 0
        AND NOT hasAny(keys, ['session', 'minute', 'five_minutes']) AND arrayAll(edge -> edge % 60 = 0, edges) AS summed,
    -- The build that each day is read from, if any. A stale one still serves the operations whose targets stand.
    assumeNotNull((
        SELECT groupArrayIf(best.1, best.1 != 0) AS builds, groupArrayIf((domain, day), best.1 = 0) AS raw_days,
            groupArrayIf(best.1, best.3) AS stale_builds, groupArrayIf((domain, day), best.3) AS stale_days
        FROM (
            SELECT CAST(domain, 'String') AS domain, day, arraySort(b -> b.3, arrayFilter(
                b -> b.2 = wanted_kind AND NOT (b.3 AND needs_users) AND day >= first_whole_day AND day < end_of_whole_days, builds))[1] AS best
            FROM day_builds
            WHERE summed AND day BETWEEN toDate(period_start) AND toDate(period_end) AND (empty(only['domain']) OR domain IN only['domain'])
        )
    )) AS plan,
    assumeNotNull((SELECT ids FROM edited_operations)) AS edited,
    -- A measurement is a total of one.
    totals AS (
        WITH if(trial_ms > 0, toUInt8(((duration_ms <= trial_ms) + (duration_ms <= 4 * trial_ms)) * NOT frustrated_by_error),
            if(historical, points_then, points)) AS verdict
        SELECT domain, domain_key, operation_id, operation_key, per_unit, in_profile, user, client, config_version, session, started_at,
            if(one_offset, offsets[1], transform(roundDown(zone_key + toUnixTimestamp(started_at), zone_steps),
                (lookup).zone_steps, (lookup).step_offsets, 0)) AS offset,
            toInt64(sign) AS rows, rows * verdict AS rows_points, rows * (verdict = 2) AS rows_satisfied, rows * failed AS rows_failed,
            rows * duration_ms AS rows_ms, [duration_ms] AS durations, [toUInt64(sign)] AS weights
        FROM scored_measurements
        WHERE started_at >= period_start AND started_at < period_end
            -- This is what the primary key can use. In a long period it would save less than it costs.
            AND (dateDiff('day', period_start, period_end) > 45
                OR toDate(started_at) BETWEEN toDate(period_start) AND toDate(period_end))
            AND (empty((plan).builds) OR (domain, toDate(started_at)) IN (SELECT arrayJoin((plan).raw_days))
                OR notEmpty((plan).stale_days) AND (domain, toDate(started_at)) IN (SELECT arrayJoin((plan).stale_days)) AND has(edited, operation_id))
        UNION ALL
        SELECT domain, CAST(xxh3(domain), 'UInt64'), operation_id, operation_key, per_unit, in_profile, user, client, config_version, toInt64(0), started_at,
            utc_offset, n, 2 * satisfied + tolerating + if(historical, more_points, 0), satisfied + if(historical, more_satisfied, 0), failed,
            total_ms, arrayConcat(durations, cancels),
            arrayConcat(arrayWithConstant(length(durations), toUInt64(1)), arrayWithConstant(length(cancels), toUInt64(-1)))
        FROM measurement_totals
        WHERE notEmpty((plan).builds) AND kind = wanted_kind
            AND day >= first_whole_day AND day < end_of_whole_days AND build IN (SELECT arrayJoin((plan).builds))
            AND (empty((plan).stale_builds) OR NOT (has(edited, operation_id) AND has((plan).stale_builds, build)))
    ),
    counts AS (
        WITH
            toUnixTimestamp(started_at) AS second,
            toUInt32(second + offset) AS local_second,
            intDiv(local_second, 86400) AS local_days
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
            if(NOT each_operation AND NOT has(keys, 'domain'), '', if(length(only['domain']) = 1, only['domain'][1],
                if(empty(only['domain']), any(domain), transform(any(domain_key), chosen_keys, only['domain'], '')))) AS group_domain,
            if(each_operation, any(operation_id), toUUID('00000000-0000-0000-0000-000000000000')) AS group_operation,
            if(has(keys, 'user'), any(user), '') AS group_user,
            if(has(keys, 'client'), any(client), '') AS group_client,
            if(has(keys, 'config_version'), any(config_version), '') AS group_version,
            if(historical, toUnixTimestamp64Milli(max(started_at)), bitShiftLeft(toInt64(1), 43) - 1) AS target_at,
            sum(rows) AS n,
            sum(rows_points) AS n_points,
            sum(rows_satisfied) AS n_satisfied,
            sum(rows_failed) AS n_failed,
            sum(rows_ms) AS total_ms,
            -- Weights add up modulo 2^64, so a cancel, which copies its row, takes that row's weight away.
            quantilesExactWeightedArray(0.5, 0.95, 0.99, 1)(durations, weights) AS ranks
        FROM totals
        WHERE (empty(only['domain']) OR domain IN only['domain'])
            AND (empty(only['operation']) OR has(arrayConcat(given_ids, arrayFilter((id, yes) -> yes, (lookup).ids, named)), operation_id))
            AND (empty(only['operation']) OR has(given_ids, operation_id) OR transform(operation_key, (lookup).keys, named, 0) = 1)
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
            if(each_operation, transform(key, (lookup).keys, arrayEnumerate((lookup).keys), 0), 0) AS number,
            roundDown(bitShiftLeft(toInt64(number), 43) + target_at, (lookup).target_steps) AS step,
            -- In integers, since a float cannot round half up exactly.
            intDiv(1000 * n_points + n, 2 * n) AS thousandths
        FROM counts
    )
SELECT
    CAST(group_domain, 'String') AS domain,
    group_operation AS operation_id,
    multiIf(NOT each_operation, '', number = 0, toString(group_operation), transform(key, (lookup).keys, (lookup).names, '')) AS operation,
    if(number = 0, operation, transform(key, (lookup).keys, (lookup).titles, '')) AS title,
    CAST(group_user, 'String') AS user,
    CAST(group_client, 'String') AS client,
    CAST(group_version, 'String') AS config_version,
    toDateTime(if(hasAny(keys, ['minute', 'five_minutes', 'hour']), slot, 0), 'UTC') AS time,
    toDate(toUInt16(if(hasAny(keys, ['minute', 'five_minutes', 'hour']), 0, slot))) AS day,
    if(each_operation, if(trial_ms > 0, trial_ms, transform(step, (lookup).target_steps, (lookup).step_targets, 1000)), NULL) / 1000 AS target_seconds,
    if(each_operation, if(trial_ms > 0, 'trial', transform(step, (lookup).target_steps, (lookup).step_origins, '')), '') AS target_origin,
    toBool(target_origin IN ('catalog', 'default') AND ifNull(target_seconds, 0) = 1) AS automatic_target,
    toBool(number > 0 AND transform(key, (lookup).keys, (lookup).per_unit, 0) = 1) AS per_unit,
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
WHERE (SELECT throwIf(mistakes != '', mistakes)) = 0;
