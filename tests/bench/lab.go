package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

//go:embed sql
var scripts embed.FS

// lab is what all runs share: the built binary and one ClickHouse server.
type lab struct {
	options
	dir, binary string
	lease       *embedded.Lease
	server      embedded.Endpoint
	names       int
	// mirrorsUnasked is set while binary is one from before history was kept by default.
	mirrorsUnasked bool
}

func newLab(ctx context.Context, o options) (l *lab, err error) {
	l = &lab{options: o}
	if l.dir, err = os.MkdirTemp("", "apdex-bench"); err != nil {
		return nil, err
	}
	l.binary = harness.Root("bin", "bench", "apdex-stream")
	build := exec.CommandContext(ctx, "go", "build", "-o", l.binary, "./cmd/apdex-stream")
	build.Dir, build.Stderr = harness.Root(), os.Stderr
	if err = build.Run(); err == nil {
		l.lease, err = embedded.Attach(ctx, filepath.Join(l.dir, "clickhouse"))
	}
	if err == nil {
		l.server, err = l.lease.Endpoint(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *lab) close() (err error) {
	if l.lease != nil {
		err = l.lease.Close()
	}
	return errors.Join(err, os.RemoveAll(l.dir))
}

// name returns one that no other database, topic or group has.
func (l *lab) name(prefix string) string {
	l.names++
	return fmt.Sprintf("%s%d", prefix, l.names)
}

// database is that of one run.
type database struct {
	*clickhouse.DB
	dsn string
}

func (l *lab) newDatabase(ctx context.Context) (database, error) {
	dsn := fmt.Sprintf("clickhouse://%s:%s@%s/%s", l.server.User, l.server.Password, l.server.TCP(), l.name("run"))
	db, err := clickhouse.Open(ctx, clickhouse.Config{DSN: dsn})
	return database{db, dsn}, err
}

// drop also ends the run's merges, which would otherwise be charged to the next.
func (db database) drop(ctx context.Context) {
	_ = db.Exec(ctx, "DROP DATABASE "+clickhouse.Quote(db.Database)+" SYNC")
	_ = db.Close()
}

// script runs the statements of a file in sql, after replacing each old text with its new one.
func (db database) script(ctx context.Context, name string, oldNew ...string) error {
	text, err := scripts.ReadFile("sql/" + name)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(strings.NewReplacer(oldNew...).Replace(string(text)), ";\n") {
		if err := db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// number returns a query's one value, or zero while its table does not exist.
func (db database) number(ctx context.Context, query string) (n int64, err error) {
	err = db.QueryRow(ctx, "SELECT toInt64(assumeNotNull(("+query+")))").Scan(&n)
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return 0, nil
	}
	return n, err
}

// check compares the stored rows with what the generator says they must be.
func (db database) check(ctx context.Context, want totals) error {
	query, err := scripts.ReadFile("sql/totals.sql")
	if err != nil {
		return err
	}
	var got totals
	if err := db.QueryRow(ctx, string(query)).Scan(&got.rows, &got.durations, &got.keys); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("wrong result: stored %+v, and expected %+v", got, want)
	}
	return nil
}

const activeParts = " FROM system.parts WHERE active AND database = currentDatabase()"

// sizes returns the bytes on disk of measurements, once merged, and of the log or buffer before it.
func (db database) sizes(ctx context.Context) (table, log int64, err error) {
	if err := db.Exec(ctx, "OPTIMIZE TABLE measurements FINAL"); err != nil {
		return 0, 0, err
	}
	err = db.QueryRow(ctx, "SELECT toInt64(sumIf(bytes_on_disk, table = 'measurements')), "+
		"toInt64(sumIf(bytes_on_disk, table IN ('measurements_changes', 'buffer')))"+activeParts).Scan(&table, &log)
	return table, log, err
}
