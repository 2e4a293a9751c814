-- Names now match in any letter case and with е for ё, and the apdex view refuses what it does not know.

-- Each operation's target, now and from every moment at which it changed: an override, else the
-- chosen profile, else the catalog, else 1 s. The state of a thing at a moment is its highest version
-- not later than that moment, and the first state known also holds for all time before.
CREATE OR REPLACE VIEW operation_targets {on_cluster} AS
WITH
    text -> replaceAll(lowerUTF8(trimBoth(text)), 'ё', 'е') AS fold,
    settings AS (
        SELECT domain,
            arraySort(groupArray((toUnixTimestamp64Milli(changed_at), toUnixTimestamp64Micro(changed_at),
                fold(profile), override_operation, override_name, override_target_ms,
                arrayMap(x -> fold(x), override_operation)))) AS edits
        FROM domain_settings
        GROUP BY domain
    ),
    profile_names AS (
        SELECT domain, profile_id,
            arraySort(x -> x.2, groupArray((toUnixTimestamp64Milli(changed_at), version, fold(name)))) AS names
        FROM profiles_history FINAL
        GROUP BY domain, profile_id
    ),
    profile_lines AS (
        SELECT domain, operation_id, profile_id, line,
            arraySort(x -> x.2, groupArray((since, version, present, target_ms, priority))) AS changes
        FROM (
            -- A version starts with 24 characters of commit. A line added later than its profile's
            -- first known commit does not reach back.
            SELECT *, if(left(version, 24) = min(left(version, 24)) OVER (PARTITION BY domain, profile_id),
                0, toUnixTimestamp64Milli(changed_at)) AS since
            FROM profile_operations_history FINAL
        )
        GROUP BY domain, operation_id, profile_id, line
    ),
    known AS (
        SELECT domain, operation_id,
            arraySort(x -> x.2, groupArrayArray(item)) AS items,
            arraySort(groupArrayArray(line)) AS lines
        FROM (
            SELECT domain, operation_id, [] AS line,
                [(toUnixTimestamp64Milli(changed_at), version, name, title, target_ms, priority, per_unit)] AS item
            FROM operations_history FINAL
            UNION ALL
            SELECT domain, operation_id, [(l.line, toString(profile_id), names, changes)], []
            FROM profile_lines AS l LEFT JOIN profile_names AS n USING (domain, profile_id)
            UNION ALL
            SELECT domain, assumeNotNull(toUUIDOrNull(named)), [], []
            FROM domain_settings ARRAY JOIN override_operation AS named
            WHERE toUUIDOrNull(named) IS NOT NULL
        )
        GROUP BY domain, operation_id
    ),
    moments AS (
        SELECT domain, operation_id, since, lines,
            items[greatest(1, arrayLastIndex(x -> x.1 <= since, items))] AS item,
            edits[greatest(1, arrayLastIndex(x -> x.1 <= since, edits))] AS edit
        FROM (SELECT * FROM known LEFT JOIN settings USING (domain))
        ARRAY JOIN arrayDistinct(arrayConcat([0], items.1, edits.1,
            arrayFlatten(arrayMap(l -> arrayConcat(l.3.1, l.4.1), lines)))) AS since
    ),
    candidates AS (
        SELECT domain, operation_id, since, item, edit,
            arrayFirstIndex(x -> x = toString(operation_id) OR x = item.3, edit.4) AS exact,
            if(exact > 0 OR item.3 = '', exact, indexOf(edit.7, fold(item.3))) AS override,
            arrayFirst(c -> c.3, arrayMap(l -> arrayLast(c -> c.1 <= since, l.4), arrayFilter(
                l -> edit.3 != '' AND l.3[greatest(1, arrayLastIndex(x -> x.1 <= since, l.3))].3 = edit.3,
                lines))) AS line
        FROM moments
    ),
    chosen AS (
        SELECT domain, operation_id, since,
            multiIf(edit.6[override] > 0, (edit.6[override], 'override'), line.3, (line.4, 'profile'),
                item.2 != '', (item.5, 'catalog'), (1000, 'default')) AS target,
            (multiIf(edit.5[override] != '', edit.5[override], item.3 != '', item.3, toString(operation_id)),
                item.4, if(line.3, line.5, item.6), item.7, line.3) AS about
        FROM candidates
    )
SELECT domain, operation_id, latest.1 AS operation, if(latest.2 != '', latest.2, operation) AS title,
    latest.3 AS priority, latest.4 AS per_unit, latest.5 AS in_profile,
    history[-1].2 AS target_ms, history[-1].3 AS target_origin, history
FROM (
    SELECT domain, operation_id, argMax(about, since) AS latest,
        arrayCompact(x -> (x.2, x.3), arraySort(groupArray((since, target.1, target.2)))) AS history
    FROM chosen
    GROUP BY domain, operation_id
)
SETTINGS join_use_nulls = 0;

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
    ['minute', 'five_minutes', 'hour', 'day'] AS steps,
    arrayConcat(['domain', 'operation', 'user', 'client', 'config_version'], steps) AS known_keys,
    ['domain', 'operation', 'user', 'client', 'config_version', 'exclude'] AS known_filters,
    (name, given, known) -> arrayMap(x -> concat(name, ' has ', x, ': use ', arrayStringConcat(known, ', ')),
        arrayFilter(x -> NOT has(known, x), given)) AS unknown,
    arrayStringConcat(arrayConcat(
        unknown('group_by', keys, known_keys),
        unknown('filter', mapKeys(only), known_filters),
        unknown('exclude', only['exclude'], ['per_unit', 'outside_profile']),
        unknown('targets', [{targets:String}], ['current', 'historical']),
        if(length(arrayIntersect(keys, steps)) > 1, ['group_by takes one step of time'], []),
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
FROM scores
-- A subquery of its own is run even when there is no row.
WHERE NOT (SELECT throwIf(mistakes != '', mistakes));
