{{.bounds}} AND {{.sieve}} AND ({{.key}}) IN (SELECT {{.key}} FROM ({{.keys}}))
