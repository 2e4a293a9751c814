INSERT INTO writer_replicas (domain, claimed_at, server, mend_from, mended)
SELECT $1, fromUnixTimestamp64Micro(toInt64($2)), toString(serverUUID()), toDateTime($3), $4
