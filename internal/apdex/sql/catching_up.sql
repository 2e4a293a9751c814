SELECT CAST(domain, 'String') AS name
FROM measurements_changes
WHERE _arrived_at > now64(6) - INTERVAL 10 SECOND
GROUP BY domain
HAVING count() > 30000
