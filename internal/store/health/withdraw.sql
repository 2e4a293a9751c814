INSERT INTO pipeline_health (pipeline, process, domain, state)
SELECT pipeline, process, domain, 'retired'
FROM pipeline_health FINAL
WHERE pipeline = ? AND state = 'failed' AND input = ''
