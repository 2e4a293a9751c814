SET default_transaction_read_only = on;
SET lock_timeout = '5s';
SET statement_timeout = '5min';
SET client_encoding = 'UTF8';
-- A page follows an index and stops early, whatever the statistics say.
SET enable_sort = off;
SET max_parallel_workers_per_gather = 0;
SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'jit';
