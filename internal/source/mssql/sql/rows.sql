SELECT TOP (@p1) {{.columns}}
FROM {{.table}} AS c
WHERE {{.where}}
ORDER BY {{.order}}
