-- Grouping by hour lets cancels remove the hours whose rows were all deleted.
SELECT min(started_at) AS first
FROM measurements
WHERE domain = {{text .Domain}} AND {{template "started.sql" .}}
GROUP BY toStartOfHour(started_at)
HAVING sum(sign) > 0
ORDER BY first
LIMIT 1
