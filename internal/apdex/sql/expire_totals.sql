ALTER TABLE measurement_totals DELETE WHERE domain = {{text .Domain}} AND day < toDate({{time .Before}}) SETTINGS mutations_sync = 1
