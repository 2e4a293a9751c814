-- The first day of 1970 holds the measurements that have no start, which are not scored.
SELECT CAST(domain, 'String') AS name, toUInt16(day) AS number, measurements, checksum_now, stored.1 AS all,
    arrayMap(kind -> arrayFirst(b -> b.2 = kind, arraySort(b -> (b.3, b.1), builds)), [1, 2, 3]).1 AS best,
    arrayMap(id -> toBool(arrayExists(b -> b.1 = id AND NOT b.3, builds)), best) AS current,
    toBool(day > toDate(0) AND day < toDate(now('UTC')) AND domain IN (SELECT domain FROM domains)) AS may_be_summed
FROM day_builds
ORDER BY day DESC, domain
