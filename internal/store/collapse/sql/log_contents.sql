SELECT
    toBool(ifNull((SELECT 1 FROM {{.log}} WHERE {{.where}} AND _version > {{.replaced}} LIMIT 1), 0)),
    toBool(ifNull((SELECT 1 FROM {{.log}} WHERE {{.where}} AND _version = {{.lowest}} LIMIT 1), 0)),
    toBool(ifNull((SELECT 1 FROM {{.log}} WHERE {{.where}} AND _version > {{.lowest}} AND _version <= {{.replaced}} LIMIT 1), 0)),
    ifNull((SELECT max(_version) FROM {{.log}} WHERE {{.where}} AND _version > {{.above}}), '')
