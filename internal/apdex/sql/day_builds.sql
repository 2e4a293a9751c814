SELECT CAST(domain, 'String') AS name, toUInt16(day) AS number, measurements, checksum_now, stored.1 AS all,
    arrayFirst(b -> NOT b.3 AND NOT b.2, arraySort(builds)).1 AS by_hour, arrayFirst(b -> NOT b.3 AND b.2, arraySort(builds)).1 AS by_user,
    arrayFirst(b -> NOT b.2, arraySort(builds)).1 AS any_by_hour,
    toBool(day < toDate(now('UTC')) AND domain IN (SELECT domain FROM domains)) AS may_be_summed
FROM day_builds
ORDER BY day DESC, domain
