SELECT dateDiff('second', maxOrNull(recorded_at), now()) AS age
FROM measurements
WHERE domain = ${domain:sqlstring} AND toDate(started_at) >= today() - 14 AND sign > 0 AND recorded_at <= now() + 600
