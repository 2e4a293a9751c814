-- Of each checkpoint that has fed a target, the last state in which it did. Earlier terms stay in the
-- table, so this finds one that has since been retired, or has moved on to another target.
-- A state that names no target is older than that field, and goes by what its pipeline reported.
WITH
    (SELECT groupUniqArray(checkpoint_key) FROM pipeline_health WHERE domain = $2 AND ($2 != '' OR pipeline = $3)) AS reported,
    (SELECT groupUniqArray(checkpoint_key) FROM pipeline_health WHERE domain != $2) AS others,
    JSONExtractString(state, 'target') AS target
SELECT key, state
FROM checkpoints
WHERE JSONLength(state, 'tables') > 0
    AND (target = $1 OR target = '' AND (has(reported, key) OR key IN ($2, $4) AND NOT has(others, key)))
ORDER BY term DESC, token DESC, seq DESC
LIMIT 1 BY key
