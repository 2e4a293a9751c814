SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = $1::bigint::oid AND indkey[0] = $2::bigint AND indisvalid AND indpred IS NULL)
