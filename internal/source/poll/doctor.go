package poll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Check checks the server, the tables and, unless store is nil, the checkpoint. It reports whether it could
// connect, and whether the tables can be read.
func Check(ctx context.Context, r *source.Report, s *Server, store *clickhouse.DB, c Config) (connected, readable bool) {
	database, err := s.database(ctx, s)
	if err != nil {
		r.Add(source.Problem, "connection", fmt.Sprintf("cannot use %s at %s: %v", s.Product, s.Address, err), s.Fix(err))
		return false, false
	}
	r.Pass("connection", "%s at %s", s.Product, s.Address)
	checkSession(ctx, r, s, c)
	if store != nil {
		checkCheckpoint(ctx, r, s, store, c, database)
	}
	register, others, err := describeAll(ctx, s, s, &c, database.Name)
	if err != nil {
		r.Add(source.Problem, "table", err.Error(), "correct the pipeline file, or run the grant.sql that `apdex-stream init --poll` writes")
		return true, false
	}
	readable = true
	for _, t := range append([]*table{register}, others...) {
		if _, err := t.next(ctx, s, &cursor{}, 1); err != nil {
			r.Add(source.Problem, "table", err.Error(), s.Fix(err))
			readable = false
		} else {
			r.Pass("table", "%s can be read", t.Name)
		}
	}
	switch indexed, err := s.indexed(ctx, s, register.Table, register.Columns[register.leadAt]); {
	case err != nil:
		r.Add(source.Skipped, "index", err.Error(), "")
	case indexed:
		r.Pass("index", "polls seek on the index of %s", c.WrittenAt)
	default:
		r.Add(source.Warning, "index", unindexed(register), "check that written_at is the column of ДатаЗаписи; in the Designer, set that attribute to «Индексировать»")
	}
	return true, readable
}

func checkSession(ctx context.Context, r *source.Report, s *Server, c Config) {
	const exposed = "the connection is not encrypted, so users' names can be read on the network"
	if s.IsPostgreSQL() {
		if safe, err := postgres.Encrypted(ctx, s); err == nil && !safe {
			r.Add(source.Warning, "encryption", exposed, "set ssl = on in postgresql.conf, and add ?sslmode=verify-full to the connection string")
		}
		return
	}
	if config, err := mssql.ParseDSN(c.DSN); err == nil && mssql.Exposed(config) {
		r.Add(source.Warning, "encryption", exposed, "take Encrypt out of the connection string")
	}
	switch v, err := mssql.ReadVersioning(ctx, s); {
	case err != nil:
		r.Add(source.Skipped, "isolation", err.Error(), "")
	case v.Committed || v.Snapshot:
		r.Pass("isolation", "reads use row versions, and lock no row")
	default:
		r.Pass("isolation", "row versioning is off, so reads are short READ COMMITTED pages, which wait for 1C's open transactions")
	}
}

func checkCheckpoint(ctx context.Context, r *source.Report, s *Server, store *clickhouse.DB, c Config, database mssql.Database) {
	record, err := c.load(ctx, store)
	if err == nil {
		err = record.State.recognize(database.Identity, s.Address)
	}
	switch {
	case feed.IsFatal(err), errors.Is(err, checkpoint.ErrUnreadable):
		r.Add(source.Problem, "checkpoint", err.Error(), "as above; the pipeline will not start until then")
	case err != nil:
		r.Add(source.Skipped, "checkpoint", err.Error(), "mend the other findings, and run doctor again")
	case record.State.Database.Name != "":
		r.Pass("checkpoint", "the stored rows came from this database")
	}
}

// Sample returns up to n rows of each table as events. The register's are recent ones, if it has any.
func Sample(ctx context.Context, s *Server, c Config, n int) ([][]byte, error) {
	database, err := s.database(ctx, s)
	if err != nil {
		return nil, s.explain(err)
	}
	register, others, err := describeAll(ctx, s, s, &c, database.Name)
	if err != nil {
		return nil, s.explain(err)
	}
	offset, err := yearOffsetOf(ctx, s, register)
	if err != nil {
		return nil, s.explain(err)
	}
	var events feed.Events
	for _, t := range append([]*table{register}, others...) {
		var rows []row
		if t == register {
			rows, err = t.next(ctx, s, &cursor{filter: t.written(database.Now.UTC().AddDate(offset, 0, -1), time.Time{})}, n)
		}
		if err == nil && len(rows) < n {
			rows, err = t.next(ctx, s, &cursor{}, n)
		}
		if err != nil {
			return nil, s.explain(err)
		}
		// No stored row will be ranked against these, so any position serves.
		around := t.origin.Envelope('r', position(0, 1), database.Now)
		for _, row := range rows {
			events.Add(around, row.image)
		}
	}
	return events.All, nil
}
