-- Each bucket's rows and content, on both sides. A row and its cancel add up to nothing.
SELECT _bucket, sum(_want) AS wanted, sum(_have) AS stored, count() AS size,
    wanted != stored OR sum(_hash * (_want - _have)) != 0 AS differs
FROM (
    SELECT {{template "bucket" .}} AS _bucket, toInt64(sipHash64({{hashable .Compared}})) AS _hash, toInt64(1) AS _want, toInt64(0) AS _have
    FROM {{name .Expected}} WHERE {{template "scope" .}} AND {{name .Sign}} = 1
    UNION ALL
    SELECT {{template "bucket" .}}, toInt64(sipHash64({{hashable .Compared}})), toInt64(0), toInt64({{name .Sign}})
    FROM {{name .Table}} WHERE {{template "scope" .}}
)
GROUP BY _bucket
ORDER BY _bucket
