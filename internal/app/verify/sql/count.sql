SELECT _bucket, _kind, count() FROM {{name .Findings}} WHERE _pass = {{.Pass}} GROUP BY _bucket, _kind ORDER BY _bucket
