SELECT {{.key_columns}}, '' AS _version, toInt8(0) AS _delta, {{.sign}} AS _stored FROM {{.table}} WHERE {{.where}}
UNION ALL
SELECT {{.key_columns}}, _version, {{.sign}}, 0 FROM {{.log}} WHERE {{.where}}
UNION ALL
SELECT {{.key_columns}}, _version, 0, 0 FROM {{.versions}} WHERE {{.where}} AND (_version > {{.version}} OR _version = {{.exported}})
