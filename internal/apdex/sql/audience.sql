SELECT toUInt8(grouping(user, client, config_version)) AS others, user, client, config_version,
    sum(v.count) AS count, sum(v.satisfied) AS satisfied, sum(v.tolerating) AS tolerating, sum(v.errors) AS errors,
    sum(v.mean_seconds * v.count) / count AS mean_seconds
FROM {{template "view.sql" .}} AS v
GROUP BY GROUPING SETS ((user), (client), (config_version), ())
HAVING count > 0
ORDER BY count - satisfied - tolerating / 2 DESC, count DESC, user, client, config_version
