SELECT domain, toString(operation_id) AS operation_id, any(operation) AS operation, any(title) AS title, user, client, config_version, session,
    countIf(v.apdex >= {{.Floor}}) AS met, count() AS intervals, sum(v.count) AS measurements, sum(v.harm) AS total_harm,
    {{if .Historical}}arrayCompact(arraySort(groupArrayIf((time, day, assumeNotNull(target_seconds)), target_seconds IS NOT NULL)).3)
    {{- else}}groupArray(1)(target_seconds){{end}} AS targets
FROM {{template "view.sql" .}} AS v
GROUP BY domain, v.operation_id, user, client, config_version, session
