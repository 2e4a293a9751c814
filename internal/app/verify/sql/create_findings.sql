CREATE TABLE {{name .Findings}}
ENGINE = MergeTree
ORDER BY (_pass, _bucket)
EMPTY AS SELECT {{names .Columns}}, {{name .Sign}}, _version,
    toUInt32(0) AS _pass, toInt64(0) AS _bucket, '' AS _kind, toInt64(0) AS _net, CAST([], 'Array(String)') AS _stored
FROM {{name .Log}}
