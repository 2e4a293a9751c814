SELECT domain, time_zone, profile FROM (
    SELECT domain, time_zone, profile FROM domains {{if .Active}}WHERE NOT retired{{else}}
    UNION ALL
    SELECT DISTINCT CAST(domain, 'String'), 'UTC', '' FROM measurement_days WHERE domain NOT IN (SELECT domain FROM domains){{end}}
)
ORDER BY domain
