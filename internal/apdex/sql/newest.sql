-- A row dated in the future would hide the silence after it.
SELECT CAST(domain, 'String') AS name, max(recorded_at) AS newest
FROM measurements
WHERE domain IN {{list .Domains}} AND toDate(started_at) >= toDate({{time .Since}})
    AND sign > 0 AND recorded_at <= {{time .Until}}
GROUP BY domain
