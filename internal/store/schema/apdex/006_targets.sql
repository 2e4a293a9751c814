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

CREATE OR REPLACE VIEW target_history {on_cluster} AS
SELECT domain, operation_id, operation, fromUnixTimestamp64Milli(step.1, 'UTC') AS valid_from,
    step.2 AS target_ms, step.3 AS target_origin
FROM (SELECT domain, operation_id, operation, history FROM operation_targets) ARRAY JOIN history AS step;
