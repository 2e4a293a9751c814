// Package mssql holds every statement that reading a SQL Server database and its change tables
// takes. All of them only read, except EnableDatabase and EnableTable.
package mssql

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	driver "github.com/microsoft/go-mssqldb"
)

//go:embed sql/*.sql
var statements embed.FS

func statement(name string) string {
	text, err := statements.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}

// Querier is a pool of connections or a single one.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// DB is a pool of connections to one database.
type DB struct {
	*sql.DB
	// Address is host[\instance][:port]/database. It holds no secret.
	Address string
	// Exposed says that rows cross a network in the clear.
	Exposed bool
}

// Open checks a connection string, as ParseDSN does, and returns a pool that connects on first use.
// Its sessions lose every deadlock and wait only briefly for a lock, so the application comes first.
func Open(dsn string) (*DB, error) {
	config, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	connector := driver.NewConnectorConfig(config)
	connector.SessionInitSQL = statement("session")
	pool := sql.OpenDB(connector)
	pool.SetConnMaxIdleTime(5 * time.Minute)

	address := config.Host
	if config.Instance != "" {
		address += `\` + config.Instance
	}
	if config.Port != 0 {
		address += ":" + strconv.FormatUint(config.Port, 10)
	}
	return &DB{DB: pool, Address: address + "/" + config.Database, Exposed: Exposed(config)}, nil
}

// each runs a named statement and calls row once per result row, after scanning it into dest.
func each(ctx context.Context, q Querier, name string, args, dest []any, row func()) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read %s: %w", strings.ReplaceAll(name, "_", " "), err)
		}
	}()
	rows, err := q.QueryContext(ctx, statement(name), args...)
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

// one is each for a statement that gives at most one row.
func one(ctx context.Context, q Querier, name string, args []any, dest ...any) (found bool, err error) {
	err = each(ctx, q, name, args, dest, func() { found = true })
	return found, err
}
