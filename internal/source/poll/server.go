package poll

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
)

// Server is a database on either kind of server.
type Server struct {
	*sql.DB
	// Address holds no secret.
	Address string
	*dialect
}

// dialect is all that differs between the two.
type dialect struct {
	Product, connector string

	prepare  func(context.Context, mssql.Querier) error
	database func(context.Context, mssql.Querier) (mssql.Database, error)
	resolve  func(context.Context, mssql.Querier, mssql.Name) (mssql.Table, error)
	indexed  func(context.Context, mssql.Querier, mssql.Table, mssql.Column) (bool, error)
	estimate func(context.Context, mssql.Querier, mssql.Table) (uint64, error)
	page     func(context.Context, mssql.Querier, mssql.Page, mssql.Visitor) (last bool, _ error)
	classify func(error) mssql.Class
	fix      func(error) string
}

var sqlServer = &dialect{
	Product: "SQL Server", connector: "sqlserver",
	prepare: mssql.UseVersioning, database: mssql.ReadDatabase, resolve: mssql.Resolve, indexed: mssql.Indexed, estimate: mssql.EstimateRows,
	page: func(ctx context.Context, q mssql.Querier, p mssql.Page, visit mssql.Visitor) (bool, error) {
		return p.Read(ctx, q, visit)
	},
	classify: mssql.Classify, fix: mssql.ConnectionFix,
}

var postgreSQL = &dialect{
	Product: "PostgreSQL", connector: "postgresql",
	prepare:  func(context.Context, mssql.Querier) error { return nil },
	database: postgres.ReadDatabase, resolve: postgres.Resolve, indexed: postgres.Indexed, estimate: postgres.EstimateRows,
	page: postgres.ReadPage, classify: postgres.Classify, fix: postgres.Fix,
}

// Open checks a connection string, and returns a pool that connects on first use.
func Open(dsn string) (*Server, error) {
	if postgres.IsDSN(dsn) {
		db, err := postgres.Open(dsn)
		if err != nil {
			return nil, err
		}
		return &Server{db.DB, db.Address, postgreSQL}, nil
	}
	db, err := mssql.Open(dsn)
	if err != nil {
		return nil, fmt.Errorf("%w; for PostgreSQL, write postgres://USER:PASSWORD@HOST:5432/DATABASE", err)
	}
	return &Server{db.DB, db.Address, sqlServer}, nil
}

// IsPostgreSQL tells the two kinds apart.
func (s *Server) IsPostgreSQL() bool { return s.dialect == postgreSQL }

// errUnready is a table that 1C may be restructuring.
var errUnready = errors.New("1C may be restructuring it")

func (s *Server) class(err error) mssql.Class {
	if errors.Is(err, mssql.ErrNoTable) || errors.Is(err, errUnready) {
		return mssql.Missing
	}
	return s.classify(err)
}

// Fix says what to do about an error.
func (s *Server) Fix(err error) string {
	switch s.class(err) {
	case mssql.Denied:
		return "have an administrator run the grant.sql that `apdex-stream init --poll` writes"
	case mssql.Missing:
		return "if this lasts, correct the names in the pipeline file, or run the grant.sql that `apdex-stream init --poll` writes"
	case mssql.Busy:
		return "it gave way to 1C's locks, and tries again"
	}
	return s.fix(err)
}

func (s *Server) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s at %s: %w; %s", s.Product, s.Address, err, s.Fix(err))
}
