-- What each key should be by the log, with the replayed rows in place of the entries that their events
-- made before. A key whose newest entry is such a void one, and that no replayed row has, was wrong.
-- The version is the key's highest, so that the change wins by arriving later. A stale key is left out.
INSERT INTO {{name .Expected}} ({{names .Columns}}, {{name .Sign}}, _version)
SELECT {{range $i, $c := .Columns}}_best.{{next $i}}, {{end}}if(_wrong, -1, _outcome), _top
FROM (
    SELECT
        argMax(tuple({{names .Columns}}), (NOT _void, _version, _replayed, _arrived_at)) AS _best,
        argMax({{name .Sign}}, (NOT _void, _version, _replayed, _arrived_at)) AS _outcome,
        argMax(_void, (_version, _arrived_at)) AND NOT max(_replayed) AS _wrong,
        max(_version) AS _top
    FROM (
        SELECT {{names .Columns}}, {{name .Sign}}, _version, _arrived_at, false AS _replayed,
            {{if .Replayed}}toBool(sipHash64(_version) IN (SELECT sipHash64(position) FROM {{name .Positions}} WHERE position > {{text .Horizon}})){{else}}false{{end}} AS _void
        FROM {{name .Log}} WHERE {{template "scope" .}}
        {{- if .Replayed}}
        UNION ALL
        SELECT {{names .Columns}}, {{name .Sign}}, _version, _arrived_at, true, false
        FROM {{name .Replayed}} WHERE {{template "scope" .}}
        {{- end}}
    )
    GROUP BY {{names .Key}}
    HAVING tuple({{names .Key}}) NOT IN (
        SELECT tuple({{names .Key}})
        FROM (
            SELECT {{names .Key}}, _version AS _seen, '' AS _kept FROM {{name .Log}} WHERE {{template "scope" .}}
            {{- if .Replayed}}
            UNION ALL
            SELECT {{names .Key}}, _version, '' FROM {{name .Replayed}} WHERE {{template "scope" .}}
            {{- end}}
            UNION ALL
            SELECT {{names .Key}}, '', _version FROM {{name .Versions}} WHERE {{template "scope" .}}
        )
        GROUP BY {{names .Key}}
        HAVING max(_seen) != '' AND max(_seen) < max(_kept)
    )
)
