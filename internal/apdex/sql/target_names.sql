SELECT profile, arrayFilter(x -> toUUIDOrNull(x) IS NULL, override_operation) AS overrides,
    (SELECT groupArray(name) FROM profiles FINAL WHERE domain = {{text .}}) AS profiles,
    (SELECT groupArray(name) FROM operations FINAL WHERE domain = {{text .}}) AS operations
FROM domains
WHERE domain = {{text .}}
