DELETE FROM {{.table}} IN PARTITION ID {{.partition}}
WHERE hex(sipHash128(toString(tuple({{.key}})))) IN ({{.digests}})
