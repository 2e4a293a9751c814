UNION ALL SELECT {{.source_key}} FROM {{.versions}} WHERE _version > {{.above}} AND {{.nearby}}
