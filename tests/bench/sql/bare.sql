CREATE TABLE measurements (
    operation_id FixedString(16), started_at DateTime64(3, 'UTC'), session Int64, recorded_at DateTime('UTC'), duration_ms Int64,
    weight Int64, user String, failed Bool, comment String, sign Int8
) ENGINE = MergeTree ORDER BY tuple()
