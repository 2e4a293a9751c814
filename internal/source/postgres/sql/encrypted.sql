SELECT ssl OR coalesce(inet_client_addr() << '127.0.0.0/8' OR inet_client_addr() = '::1', true) FROM pg_stat_ssl WHERE pid = pg_backend_pid()
