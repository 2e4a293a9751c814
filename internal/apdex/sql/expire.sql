ALTER TABLE measurements DELETE
WHERE domain = {{text .Domain}} AND recorded_at < {{time .Before}} AND toDate(started_at) <= toDate({{time .Before}})
