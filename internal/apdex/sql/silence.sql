-- The period is a silence, moved back by a week. It is unusual if there was real work in it then, and if
-- it is twice as long as this domain's source usually takes between deliveries.
WITH (
    SELECT arrayReduce('median', arrayDifference(arraySort(groupUniqArray(toUnixTimestamp(toStartOfMinute(_arrived_at))))))
    FROM measurements_changes
    WHERE domain = {{text .Domain}} AND _arrived_at > now() - INTERVAL 1 DAY
) AS pause
SELECT toBool(sumIf(sign, started_at >= {{time .From}}) >= greatest(100, sum(sign) / 50)
    AND NOT ifNull(dateDiff('second', {{time .From}}, {{time .To}}) < 2 * pause, 0)) AS unusual
FROM measurements
WHERE domain = {{text .Domain}} AND started_at < {{time .To}} AND started_at >= {{time .From}} - INTERVAL 1 DAY
    AND toDate(started_at) BETWEEN toDate({{time .From}}) - 1 AND toDate({{time .To}})
