-- One row for each key that differs. It is the very change that would mend the key.
INSERT INTO {{name .Findings}} ({{names .Columns}}, {{name .Sign}}, _version, _pass, _bucket, _kind, _net, _stored)
SELECT {{range $i, $c := .Columns}}_best.{{next $i}}, {{end}}if(_verdict = 'extra', -1, 1), _newest, {{.Pass}}, _place, _verdict, _sum, _shown
FROM (
    SELECT
        max(_want) AS _wanted,
        NOT _wanted AND NOT max(_gone) AND max({{template "shielded" .}}) AS _shielded,
        sum(_have) AS _sum,
        sum(abs(_have)) AS _rows,
        multiIf(
            {{- if .FromSource}}
            sum(_wants) > 1, 'merged',
            {{- end}}
            _rows = 1 AND _sum = 1 AND (_shielded OR sumIf(_have, _want) = 1), '',
            NOT _wanted AND _rows = 0, '',
            _wanted AND max(_have) <= 0, 'missing',
            NOT _wanted AND NOT (_shielded AND max(_have) > 0), 'extra',
            _sum > 1, 'doubled',
            'changed') AS _verdict,
        argMax(tuple({{names .Columns}}), (_want, _have)) AS _best,
        argMax({{template "values" .}}, _have) AS _shown,
        max(_seen) AS _newest,
        any({{template "bucket" .}}) AS _place
    FROM (
        SELECT {{names .Compared}}, {{range .Uncompared}}argMax({{name .Name}}, _side = 1) AS {{name .Name}}, {{end}}
            countIf(_side = 1) AS _wants, max(_side = 1) AS _want, max(_side = -1) AS _gone, sum(_count) AS _have, max(_version) AS _seen
        FROM (
            SELECT {{names .Columns}}, {{name .Sign}} AS _side, toInt8(0) AS _count, _version
            FROM {{name .Expected}} WHERE {{template "chunk" .}}
            UNION ALL
            SELECT {{names .Columns}}, toInt8(0), {{name .Sign}}, ''
            FROM {{name .Table}} WHERE {{template "chunk" .}}
        )
        GROUP BY {{names .Compared}}
        HAVING _want OR _gone OR _have != 0
    )
    GROUP BY {{names .Key}}
    HAVING _verdict != ''
)
