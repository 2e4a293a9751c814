INSERT INTO {{.into}} ({{.given}}, {{.sign}}, _version, _source_time, _arrived_at)
SELECT *, now64(6) FROM _rows
