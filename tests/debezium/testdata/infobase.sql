-- The tables of pipelines/payments.yaml as 1C makes them on PostgreSQL: the register has a unique
-- index and no primary key, and text has a type of 1C's own. That type comes from an extension of
-- 1C's build of PostgreSQL; this one is as unknown to Debezium, and has the same text form.
CREATE TYPE mvarchar;
CREATE FUNCTION mvarchar_in(cstring) RETURNS mvarchar LANGUAGE internal IMMUTABLE STRICT AS 'textin';
CREATE FUNCTION mvarchar_out(mvarchar) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
CREATE TYPE mvarchar (INPUT = mvarchar_in, OUTPUT = mvarchar_out, LIKE = text);
CREATE CAST (text AS mvarchar) WITHOUT FUNCTION AS IMPLICIT;

CREATE TABLE _reference58 (
    _idrref bytea PRIMARY KEY,
    _marked boolean NOT NULL,
    _description mvarchar NOT NULL,
    _fld4801 mvarchar NOT NULL,
    _fld4804 numeric(15, 2) NOT NULL
);

CREATE TABLE _inforg4821 (
    _fld4822rref bytea NOT NULL,
    _fld4823 numeric(14, 0) NOT NULL,
    _fld4824 numeric(15, 0) NOT NULL,
    _fld4825 timestamp NOT NULL,
    _fld4826 numeric(15, 3) NOT NULL,
    _fld4827 numeric(10, 0) NOT NULL,
    _fld4828 mvarchar NOT NULL,
    _fld4829 timestamp NOT NULL,
    _fld4830 numeric(14, 0) NOT NULL,
    _fld4831 mvarchar NOT NULL,
    _fld4832 timestamp NOT NULL,
    _fld4833 boolean NOT NULL
);
CREATE UNIQUE INDEX _inforg4821_1 ON _inforg4821 (_fld4822rref, _fld4823, _fld4824, _fld4825);

CREATE FUNCTION reference(n int) RETURNS bytea RETURN decode(md5(n::text), 'hex');

-- The UUID that 1C shows for a reference.
CREATE FUNCTION shown(ref bytea) RETURNS text
RETURN encode(substr(ref, 13, 4) || substr(ref, 11, 2) || substr(ref, 9, 2) || substr(ref, 1, 8), 'hex')::uuid::text;

INSERT INTO _reference58
SELECT reference(n), false, 'Платёж ' || n, 'Документ.Платёж' || n, 0.25 * (n + 1) FROM generate_series(0, 19) n;

-- Measurement n has the session number n.
CREATE PROCEDURE measure(first int, last int) BEGIN ATOMIC
    INSERT INTO _inforg4821
    SELECT reference(n % 20), started, n, date_trunc('hour', written), n * 7919 % 9000 / 1000.0 + 0.001, 1 + n % 3,
           '{"КонфВер":"1.0.0.' || n % 4 || '","Конф":"Платежи"}', written, started + 500,
           (ARRAY['Иванова "И."', 'test', 'Admin', ''])[1 + n % 4], written, n % 17 = 0
    FROM generate_series(first, last) n,
         LATERAL (SELECT 63860127806052 + n * 1013 AS started, timestamp '2024-08-24 20:23:27' + n * interval '1 s' AS written) t;
END;
