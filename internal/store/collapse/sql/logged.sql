SELECT {{.key_columns}}, _version AS _logged, '' AS _kept, false AS _chosen FROM {{.log}} WHERE {{.where}}
UNION ALL
SELECT {{.key_columns}}, '', _version, false FROM {{.versions}} WHERE {{.where}} AND ({{.key}}) IN (SELECT {{.key}} FROM ({{.query}}))
UNION ALL
SELECT {{.key_columns}}, '', '', true FROM ({{.query}})
