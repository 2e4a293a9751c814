SELECT {{.json}}, {{.version}}
FROM ({{.source}})
GROUP BY {{.key}}
HAVING {{.having}}
ORDER BY {{.key}}
