-- Prepares 1C's PostgreSQL database for the connector in payments-postgres.json. Run it there as a
-- superuser before the connector starts, and again after 1C has restructured one of the tables:
--
--   psql -d INFOBASE -f payments-postgres.sql
--
-- It is one transaction, so a table is never published without its replica identity: PostgreSQL would
-- refuse 1C's deletes from it. It gives up after a second rather than keep 1C waiting for a table.
DO $$
DECLARE
    tables CONSTANT text := '^_(inforg4821|reference58)(x1)?$';
    publication CONSTANT text := 'apdex_payments';
    reader CONSTANT text := 'apdex_payments';
    found_tables regclass[];
    one regclass;
BEGIN
    IF current_setting('wal_level') <> 'logical' THEN
        RAISE 'wal_level is not logical' USING HINT = 'Run ALTER SYSTEM SET wal_level = logical, and restart the server.';
    END IF;
    IF coalesce(current_setting('max_slot_wal_keep_size', true), '-1') = '-1' THEN
        RAISE 'max_slot_wal_keep_size has no limit, so a stopped connector would fill the disk and stop 1C'
        USING HINT = 'On PostgreSQL 13 or later, choose a size that the disk can spare, and run ALTER SYSTEM SET max_slot_wal_keep_size = ''20GB'' '
            'and SELECT pg_reload_conf(). It also binds the slots of standby servers: one that falls further behind must be rebuilt.';
    END IF;
    SELECT array_agg(oid) INTO found_tables FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND relname ~ tables;
    IF found_tables IS NULL THEN
        RAISE 'the database % has no table that matches %', current_database(), tables USING HINT = 'Correct the names at the top of this script.';
    END IF;
    SET LOCAL lock_timeout = '1s';

    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = reader) THEN
        EXECUTE format('CREATE ROLE %I LOGIN REPLICATION', reader);
        RAISE NOTICE 'Give the new role a password, in psql with \password %', reader;
    END IF;

    -- The slot moves on only with a published change. Without this one it would stand still, and hold
    -- the log of the whole server, whenever 1C records nothing.
    CREATE SCHEMA IF NOT EXISTS apdex_stream;
    CREATE TABLE IF NOT EXISTS apdex_stream.heartbeat (id int PRIMARY KEY, beat_at timestamptz NOT NULL);
    INSERT INTO apdex_stream.heartbeat VALUES (1, now()) ON CONFLICT DO NOTHING;
    EXECUTE format('GRANT USAGE ON SCHEMA apdex_stream, public TO %I', reader);
    EXECUTE format('GRANT SELECT, UPDATE ON apdex_stream.heartbeat TO %I', reader);

    FOREACH one IN ARRAY found_tables LOOP
        IF (SELECT relreplident FROM pg_class WHERE oid = one) <> 'f' THEN
            EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', one);
        END IF;
        EXECUTE format('GRANT SELECT ON %s TO %I', one, reader);
    END LOOP;

    IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = publication) THEN
        EXECUTE format('CREATE PUBLICATION %I', publication);
    END IF;
    EXECUTE format('ALTER PUBLICATION %I SET TABLE apdex_stream.heartbeat, %s', publication, array_to_string(found_tables, ', '));
END
$$;
