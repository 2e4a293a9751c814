INSERT INTO domain_settings
SELECT * REPLACE (now64(6) AS changed_at, true AS retired) FROM domains WHERE domain = {{text .}}
