-- A measurement earns half a point when T reaches a quarter of its duration, and the other half when T
-- reaches all of it. So of n durations pooled with their quarters, the ⌈2n·score⌉-th smallest is the answer.
SELECT name, id, steps[arrayFirstIndex(sum -> sum >= needed, arrayCumSum(steps.2)) AS place].1 AS target
FROM (
    SELECT name, id, arraySort(groupArray((step, halves))) AS steps, intDiv(sum(all_halves) * {{.Millionths}} + 999999, 1000000) AS needed
    FROM (
        WITH intDiv(toUnixTimestamp(started_at) + utc_offset + 3 * 86400, 60) % 10080 AS minute_of_week
        SELECT CAST(domain, 'String') AS name, toString(operation_id) AS id,
            toInt64(greatest(1, arrayJoin([intDiv(duration_ms + 9, 10), intDiv(duration_ms + 39, 40)]))) AS step,
            sumIf(sign, NOT frustrated_by_error) AS halves, sum(sign) AS all_halves
        FROM scored_measurements
        WHERE domain IN {{list .Domains}} AND {{template "started.sql" .}}
            {{- with .Operations}}
            AND (operation_id IN (SELECT toUUIDOrZero(arrayJoin({{list .}})))
                OR operation_id IN (SELECT operation_id FROM operation_targets WHERE operation IN {{list .}})){{end}}
            {{- if .Users}} AND user IN {{list .Users}}{{end}}
            {{- if .Clients}} AND client IN {{list .Clients}}{{end}}
            {{- if .Versions}} AND config_version IN {{list .Versions}}{{end}}
            {{- with .Schedule.Shifts}}
            AND (0{{range .}} OR minute_of_week >= {{.From}} AND minute_of_week < {{.To}}{{end}}){{end}}
        GROUP BY domain, operation_id, step
    )
    GROUP BY name, id
)
WHERE needed > 0 AND place > 0
