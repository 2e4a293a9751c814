-- A row is recorded after it starts, so the bound on started_at only spares the newer days.
SELECT count() FROM (
    SELECT 1 FROM measurements
    WHERE domain = {{text .Domain}} AND recorded_at < {{time .Before}} AND toDate(started_at) <= toDate({{time .Before}})
    LIMIT 1
)
