// Package postgres holds every statement that reading 1C's tables on PostgreSQL takes. All of them only read.
//
// 1C makes the same tables on both servers. So they are described here in the terms of package mssql, and
// values are given as its driver gives them: what reads or encodes a table need not know which server it is on.
package postgres

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

//go:embed sql/*.sql
var statements embed.FS

func statement(name string) string {
	text, err := statements.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

var (
	scheme = regexp.MustCompile(`(?i)^\s*postgres(?:ql)?://`)
	// The last @ ends the password, which may hold any character.
	credentials = regexp.MustCompile(`(?s)^([^:/@]*):(.*)@([^@]*)$`)
)

// IsDSN reports whether a connection string is PostgreSQL's.
func IsDSN(dsn string) bool { return scheme.MatchString(dsn) }

// ParseURL reads postgres://user:password@host:port/database. The password needs no escaping.
func ParseURL(dsn string) (*url.URL, error) {
	redact.RememberDSN(dsn)
	rest := strings.TrimSpace(scheme.ReplaceAllString(dsn, ""))
	if parts := credentials.FindStringSubmatch(rest); parts != nil {
		rest = url.UserPassword(unescape(parts[1]), unescape(parts[2])).String() + "@" + parts[3]
	}
	u, err := url.Parse("postgres://" + rest)
	if err != nil || strings.Trim(u.Path, "/") == "" && !u.Query().Has("dbname") {
		return nil, errors.New("the connection string names no database, or is malformed: write postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	return u, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// DB is a pool of connections to one database.
type DB struct {
	*sql.DB
	// Address is host:port/database. It holds no secret.
	Address string
}

// Open checks a connection string, and returns a pool that connects on first use. Its sessions cannot
// write, and wait only briefly for a lock, so the application comes first.
func Open(dsn string) (*DB, error) {
	u, err := ParseURL(dsn)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, errors.New(redact.Text(err.Error()))
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "apdex-stream"
	}
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statement("session"))
		return err
	}))
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return &DB{DB: pool, Address: net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database}, nil
}

var classes = map[string]mssql.Class{
	"42P01": mssql.Missing, "42703": mssql.Missing, "42501": mssql.Denied, "28000": mssql.Login, "28P01": mssql.Login,
	"3D000": mssql.NoDatabase, "55P03": mssql.Busy, "40P01": mssql.Busy, "40001": mssql.Busy,
}

// Classify returns the class of an error that is not nil.
func Classify(err error) mssql.Class {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return classes[server.Code]
	}
	return mssql.Transient
}

// Fix says what to check after an error.
func Fix(err error) string {
	switch Classify(err) {
	case mssql.Login:
		return "check the user and the password in the connection string, and that pg_hba.conf admits this machine"
	case mssql.NoDatabase:
		return "check the database's name in the connection string"
	case mssql.Denied:
		return "run the grant.sql that `apdex-stream init` wrote"
	}
	return "check the host and the port, listen_addresses in postgresql.conf, and the firewall"
}

// each calls row once per result row, after scanning it into dest.
func each(ctx context.Context, q mssql.Querier, text string, args, dest []any, row func()) error {
	rows, err := q.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		row()
	}
	return rows.Err()
}

func one(ctx context.Context, q mssql.Querier, name string, args []any, dest ...any) error {
	if err := each(ctx, q, statement(name), args, dest, func() {}); err != nil {
		return fmt.Errorf("read %s: %w", strings.ReplaceAll(name, "_", " "), err)
	}
	return nil
}

// ReadDatabase returns the database's identity and clock. Its GUID is the cluster's system identifier, and
// its Fork the timeline, which a recovery from a backup changes.
func ReadDatabase(ctx context.Context, q mssql.Querier) (d mssql.Database, _ error) {
	var mayAsk bool
	err := one(ctx, q, "database", nil, &d.Name, &d.Now, &d.ReadOnly, &mayAsk)
	if err == nil && mayAsk {
		err = one(ctx, q, "cluster", nil, &d.GUID, &d.Fork)
	}
	return d, err
}

// RoleExists reports whether the server has a role.
func RoleExists(ctx context.Context, q mssql.Querier, role string) (exists bool, _ error) {
	err := one(ctx, q, "role", []any{role}, &exists)
	return exists, err
}

// Encrypted reports whether the session's rows are safe from the network.
func Encrypted(ctx context.Context, q mssql.Querier) (safe bool, _ error) {
	err := one(ctx, q, "encrypted", nil, &safe)
	return safe, err
}
