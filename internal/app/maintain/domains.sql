SELECT arraySort(groupUniqArray(domain))
FROM (
    SELECT DISTINCT toString(domain) AS domain FROM measurements
    UNION ALL SELECT toString(domain) FROM domain_settings
    UNION ALL SELECT toString(domain) FROM pipeline_health FINAL WHERE state != 'retired'
)
WHERE domain != ''
