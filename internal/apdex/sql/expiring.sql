SELECT sum(sign) AS stored, sumIf(sign, recorded_at < {{time .Before}} AND toDate(started_at) <= toDate({{time .Before}})) AS going
FROM measurements
WHERE domain = {{text .Domain}}
