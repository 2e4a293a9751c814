-- The history of targets, as far as the logs have it.
INSERT INTO operations_history
SELECT domain, operation_id, _version, _source_time, name, title, target_ms, priority, per_unit
FROM operations_changes WHERE sign > 0 AND domain = {{text .}};

INSERT INTO profiles_history
SELECT domain, profile_id, _version, _source_time, name FROM profiles_changes WHERE sign > 0 AND domain = {{text .}};

INSERT INTO profile_operations_history
SELECT domain, profile_id, line, operation_id, _version, _source_time, sign > 0, target_ms, priority
FROM profile_operations_changes WHERE domain = {{text .}};

-- Then the catalogs as they stand, where the history ends otherwise. A longer version ranks just above its start.
INSERT INTO operations_history
SELECT domain, operation_id, concat(newest, '+'), now64(3), name, title, target_ms, priority, per_unit
FROM (SELECT * FROM operations FINAL WHERE domain = {{text .}}) AS stored
LEFT JOIN (
    SELECT operation_id, max(version) AS newest, argMax((name, title, target_ms, priority, per_unit), version) AS last
    FROM operations_history WHERE domain = {{text .}} GROUP BY operation_id
) AS known USING (operation_id)
WHERE last != (name, title, target_ms, priority, per_unit)
SETTINGS join_use_nulls = 0;

INSERT INTO profiles_history
SELECT domain, profile_id, concat(newest, '+'), now64(3), name
FROM (SELECT * FROM profiles FINAL WHERE domain = {{text .}}) AS stored
LEFT JOIN (
    SELECT profile_id, max(version) AS newest, argMax(name, version) AS last
    FROM profiles_history WHERE domain = {{text .}} GROUP BY profile_id
) AS known USING (profile_id)
WHERE last != name
SETTINGS join_use_nulls = 0;

INSERT INTO profile_operations_history
SELECT {{text .}}, profile_id, line, operation_id, concat(newest, '+'), now64(3), sign > 0, target_ms, priority
FROM (SELECT * FROM profile_operations FINAL WHERE domain = {{text .}}) AS stored
FULL JOIN (
    SELECT profile_id, line, operation_id, max(version) AS newest,
        argMax(if(present, (1, target_ms, priority), (0, 0, 0)), version) AS last
    FROM profile_operations_history WHERE domain = {{text .}} GROUP BY profile_id, line, operation_id
) AS known USING (profile_id, line, operation_id)
WHERE last != (sign, target_ms, priority)
SETTINGS join_use_nulls = 0
