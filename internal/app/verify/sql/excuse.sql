-- A statement of its own, after compare.sql: a change is logged before it is stored, so whatever that
-- statement saw in the table, this one sees in the log.
INSERT INTO {{name .Findings}}
SELECT * REPLACE (toUInt32({{.Pass}} + 1) AS _pass)
FROM (SELECT * FROM {{name .Findings}} WHERE _pass = {{.Pass}} AND _bucket IN ({{.Buckets}}))
WHERE tuple({{names .Key}}) NOT IN (
    SELECT tuple({{names .Key}}) FROM {{name .Log}}
    WHERE {{template "chunk" .}}
    {{- if not .OnlyUnknown}} AND _arrived_at >= fromUnixTimestamp64Micro({{.Began.UnixMicro}}) AND _version > {{text .Version}}{{end}}
)
{{- if .OnlyUnknown}} AND _kind = 'missing'
AND tuple({{names .Key}}) NOT IN (SELECT tuple({{names .Key}}) FROM {{name .Versions}} WHERE {{template "chunk" .}})
{{- else if not .Version}}
-- An entry is stamped when its insert starts, so it may predate the check and yet have been unseen by it.
AND tuple({{names .Key}}) NOT IN (
    SELECT tuple({{names .Key}})
    FROM (
        SELECT {{names .Key}}, _version AS _logged, '' AS _seen FROM {{name .Log}} WHERE {{template "chunk" .}}
        UNION ALL
        SELECT {{names .Key}}, '', _version FROM {{name .Findings}} WHERE _pass = {{.Pass}} AND _bucket IN ({{.Buckets}})
    )
    GROUP BY {{names .Key}}
    HAVING max(_logged) > greatest(max(_seen), {{text .Lowest}})
)
{{- end}}
{{- if gt .Pass 1}}
AND tuple({{names .Key}}) IN (
    SELECT tuple({{names .Key}}) FROM {{name .Findings}} WHERE _pass = {{.Pass}} - 1 AND _bucket IN ({{.Buckets}})
)
{{- end}}
