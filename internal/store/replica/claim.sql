INSERT INTO writer_replicas (domain, claimed_at, server, mend_from, mended)
SELECT $1, fromUnixTimestamp64Micro(toInt64($2)), $3, toDateTime($4), $5
