SELECT greatest(reltuples, 0)::bigint FROM pg_class WHERE oid = $1::bigint::oid
