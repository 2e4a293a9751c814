INSERT INTO writer_replicas (domain, claimed_at, server, mend_from, mended)
SELECT domain, claimed_at, server, mend_from, 1
FROM writer_replicas FINAL
WHERE domain = $1 AND NOT mended AND toUnixTimestamp64Micro(claimed_at) <= $2
