CREATE TABLE {{.scratch}} AS {{.log}}
ENGINE = MergeTree
PARTITION BY tuple()
ORDER BY ({{.key}})
SETTINGS allow_nullable_key = 1
