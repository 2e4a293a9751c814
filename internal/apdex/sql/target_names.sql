SELECT profile, arrayFilter(x -> toUUIDOrNull(x) IS NULL, override_operation) AS overrides,
    (SELECT groupUniqArray(name) FROM profiles_history WHERE domain = {{text .}}) AS profiles,
    (SELECT groupUniqArray(name) FROM operations_history WHERE domain = {{text .}}) AS operations
FROM domains
WHERE domain = {{text .}}
