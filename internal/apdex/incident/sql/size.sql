-- The usual figures are of the same hours on the seven days before, or of those whole days if those hours have few rows.
WITH
    toInt64(toUnixTimestamp(started_at)) AS second,
    multiIf(second >= {{.From}}, 'during', positiveModulo(second - {{.From}} + 1800, 86400) < {{.To}} - {{.From}} + 3600, 'hours', 'rest') AS part
SELECT arrayJoin(if(part = 'hours', ['hours', 'days'], [if(part = 'rest', 'days', part)])) AS side, sum(sign) AS count,
    intDiv(1000 * sum(sign * points) + count, greatest(2 * count, 1)) / 1000 AS apdex,
    quantileExactWeighted(0.95)(duration_ms, toUInt64(sign)) / 1000 AS p95
FROM scored_measurements
WHERE domain = {{text .Domain}} AND second >= {{.From}} - 7 * 86400 AND second < {{.To}}
    AND toDate(started_at) BETWEEN toDate(toDateTime({{.From}} - 7 * 86400, 'UTC')) AND toDate(toDateTime({{.To}}, 'UTC'))
    AND operation_id IN ({{range $i, $id := .Operations}}{{if $i}}, {{end}}{{text $id}}{{end}})
    {{- with .Cause}}
    {{- if eq .By "version"}} AND (part != 'during' OR config_version = {{text .Value}})
    {{- else if eq .By "client"}} AND client = {{text .Value}}
    {{- else}} AND user = {{text .Value}}{{end}}
    {{- end}}
GROUP BY side
HAVING count > 0
