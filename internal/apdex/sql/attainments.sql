-- A year has millions of intervals, so they are grouped by no more than is needed, and named afterwards.
{{- $operations := has .By "operation"}}
SELECT g.domain AS domain, {{if $operations}}toString(id){{else}}''{{end}} AS operation_id,
    user, client, config_version, session, met, intervals, measurements, total_harm, targets,
    {{if $operations}}if(t.operation = '', operation_id, t.operation){{else}}''{{end}} AS operation,
    {{if $operations}}if(t.title = '', operation, t.title){{else}}''{{end}} AS title
FROM (
    SELECT {{if eq (len .Domains) 1}}{{text (index .Domains 0)}} AS {{end}}domain, operation_id AS id,
        {{if has .By "user"}}user{{else}}'' AS user{{end}}, {{if has .By "client"}}client{{else}}'' AS client{{end}},
        {{if has .By "config_version"}}config_version{{else}}'' AS config_version{{end}}, {{if has .By "session"}}session{{else}}toInt64(0) AS session{{end}},
        countIf(v.apdex >= {{.Floor}}) AS met, count() AS intervals, sum(v.count) AS measurements, sum(v.harm) AS total_harm,
        {{if not $operations}}emptyArrayFloat64()
        {{- else}}arrayCompact(arraySort(groupArrayIf((toUInt32(time) + toUInt32(day), assumeNotNull(target_seconds)),
            {{if .Historical}}id IN (SELECT operation_id FROM operation_targets WHERE length(history) > 1){{else}}0{{end}})).2) AS edits,
        if(empty(edits), [any(assumeNotNull(target_seconds))], edits){{end}} AS targets
    FROM {{.View}} AS v
    GROUP BY domain, id, user, client, config_version, session
) AS g
LEFT JOIN operation_targets AS t ON t.domain = g.domain AND t.operation_id = g.id
SETTINGS join_use_nulls = 0
