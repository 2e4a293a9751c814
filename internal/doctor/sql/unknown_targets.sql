-- Names in a domain's settings that its catalogs lack. An empty catalog has not been read yet.
WITH
    (SELECT groupArray(name) FROM profiles FINAL WHERE domain = $1) AS profile_names,
    (SELECT groupArray(name) FROM operations FINAL WHERE domain = $1) AS operation_names
SELECT
    any(if(empty(profile_names) OR has(profile_names, profile), '', profile)),
    any(arrayFilter(x -> notEmpty(operation_names) AND toUUIDOrNull(x) IS NULL AND NOT has(operation_names, x), override_operation))
FROM domains
WHERE domain = $1
