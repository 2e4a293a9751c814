-- The classic pipeline's ClickHouse half, from the buffer table on. classic_plain.sql or
-- classic_tuned.sql then puts the Kafka engine in front of it.
CREATE TABLE buffer (
    op LowCardinality(String), commit_lsn String, change_lsn String,
    {fields}
) ENGINE = MergeTree ORDER BY (commit_lsn, change_lsn);

CREATE TABLE measurements (
    operation_id FixedString(16), started_at DateTime64(3, 'UTC'), session Int64, recorded_at DateTime('UTC'), duration_ms Int64,
    weight Int64, user LowCardinality(String), failed Bool, comment LowCardinality(String), sign Int8
) ENGINE = CollapsingMergeTree(sign) PARTITION BY toYYYYMM(started_at) ORDER BY (started_at, session, recorded_at, duration_ms);

CREATE MATERIALIZED VIEW to_measurements TO measurements AS
SELECT
    toFixedString(base64Decode(_Fld4822RRef), 16) AS operation_id,
    fromUnixTimestamp64Milli(toInt64(_Fld4823) - 62135596800000, 'UTC') AS started_at,
    toInt64(_Fld4824) AS session,
    toDateTime(intDiv(_Fld4829, 1000), 'UTC') AS recorded_at,
    toInt64(toDecimal64(_Fld4826, 3) * 1000) AS duration_ms,
    toInt64(_Fld4827) AS weight,
    _Fld4831 AS user,
    _Fld4833 != 'AA==' AS failed,
    _Fld4828 AS comment,
    if(op = 'd', -1, 1) AS sign
FROM buffer
