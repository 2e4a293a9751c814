WITH {{template "known.sql"}}
SELECT intDiv(known, 86400) * 86400 AS day, sum(sign) AS rows
FROM measurements
WHERE {{template "timely.sql" .}}
GROUP BY day
HAVING rows > 0
ORDER BY day
