// Package schema creates and upgrades the product's tables.
//
// ClickHouse has no transactions for DDL, and several processes may start at once. So every
// statement must be safe to repeat, and a file is recorded only after all its statements ran. A view stands
// only in the last file that changed it, which is why some numbers have no file.
package schema

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Set is a folder of numbered migrations. In a file, a statement ends with a semicolon at the end
// of a line, and may use the placeholders of Expand.
type Set string

// The sets. Core holds what every pipeline needs, and is applied before any other.
const (
	Core  Set = "core"
	Apdex Set = "apdex"
)

// ErrNewer means that a later release has migrated the database.
var ErrNewer = errors.New("the tables belong to a newer release of apdex-stream")

// UnfinishedRestore is the name of a view that exists while a backup is being restored.
const UnfinishedRestore = "unfinished_restore"

// ErrUnfinishedRestore means that the database may hold only a part of a backup.
var ErrUnfinishedRestore = errors.New("a restore into this database has not finished: wait for it, or run `apdex-stream restore` again")

var (
	//go:embed core/*.sql apdex/*.sql history.sql
	files embed.FS
	//go:embed history.sql
	createHistory string
)

// Migrate applies the migrations of Core and of set that the database has not recorded.
func Migrate(ctx context.Context, db *clickhouse.DB, set Set) error {
	if set != Core {
		if err := Migrate(ctx, db, Core); err != nil {
			return err
		}
	}
	pending, err := Pending(ctx, db, set)
	if err != nil || len(pending) == 0 {
		return err
	}
	if err := db.CheckBeforeDDL(ctx); err != nil {
		return err
	}
	if err := run(ctx, db, createHistory); err != nil {
		return fmt.Errorf("create schema_migrations: %w", err)
	}
	for _, name := range pending {
		if err := apply(ctx, db, set, name); err != nil {
			return fmt.Errorf("migration %s/%s: %w", set, name, err)
		}
	}
	return nil
}

// Upgrade is Migrate for a command that only reads: it leaves a database alone that has never had the set.
func Upgrade(ctx context.Context, db *clickhouse.DB, set Set) error {
	pending, err := Pending(ctx, db, set)
	if err != nil || len(pending) == 0 || version(pending[0]) == 1 {
		return err
	}
	if err := Migrate(ctx, db, set); err != nil {
		return fmt.Errorf("the tables are those of an earlier release; start a pipeline, which upgrades them, since this command could not: %w", err)
	}
	return nil
}

// Pending returns the files of set that Migrate would apply, or ErrNewer. It changes nothing.
func Pending(ctx context.Context, db *clickhouse.DB, set Set) ([]string, error) {
	entries, err := fs.ReadDir(files, string(set))
	if err != nil {
		return nil, fmt.Errorf("there are no migrations named %q", set)
	}
	var restoring uint8
	if err := db.QueryRow(ctx, "EXISTS "+UnfinishedRestore).Scan(&restoring); err != nil || restoring != 0 {
		return nil, cmp.Or(err, ErrUnfinishedRestore)
	}
	var applied []uint32
	err = db.QueryRow(ctx, "SELECT groupArray(version) FROM schema_migrations WHERE migrations = "+
		clickhouse.Literal(string(set))).Scan(&applied)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read schema_migrations: %w", err)
	}
	known := version(entries[len(entries)-1].Name())
	if len(applied) > 0 && slices.Max(applied) > known {
		return nil, fmt.Errorf("%w: database %s has %s migration %d, and this program knows %d; upgrade the program",
			ErrNewer, db.Database, set, slices.Max(applied), known)
	}
	var pending []string
	for _, entry := range entries {
		if !slices.Contains(applied, version(entry.Name())) {
			pending = append(pending, entry.Name())
		}
	}
	return pending, nil
}

var creation = regexp.MustCompile(`(?m)^CREATE [A-Z ]+ (\w+)`)

// Objects returns the names of the tables and views that a set's migrations make.
func Objects(set Set) (names []string) {
	scripts, _ := fs.Glob(files, string(set)+"/*.sql") // they are embedded
	if set == Core {
		scripts = append(scripts, "history.sql")
	}
	for _, name := range scripts {
		script, _ := files.ReadFile(name)
		for _, match := range creation.FindAllSubmatch(script, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

// Definition returns the query of a view, as the last of a set's migrations leaves it.
func Definition(set Set, view string) (query string) {
	scripts, _ := fs.Glob(files, string(set)+"/*.sql") // they are embedded
	for _, name := range scripts {
		script, _ := files.ReadFile(name)
		for _, statement := range statements(string(script)) {
			if _, body, found := strings.Cut(statement, "VIEW "+view+" {on_cluster} AS"); found {
				query = body
			}
		}
	}
	return query
}

func version(name string) uint32 {
	digits, _, _ := strings.Cut(name, "_")
	n, _ := strconv.ParseUint(digits, 10, 32)
	return uint32(n)
}

func apply(ctx context.Context, db *clickhouse.DB, set Set, name string) error {
	script, err := files.ReadFile(path.Join(string(set), name))
	if err != nil {
		return err
	}
	if err := run(ctx, db, string(script)); err != nil {
		return err
	}
	return db.Exec(ctx, fmt.Sprintf("INSERT INTO schema_migrations SELECT %s, %d, %s, now()",
		clickhouse.Literal(string(set)), version(name), clickhouse.Literal(name)))
}

func run(ctx context.Context, db *clickhouse.DB, script string) error {
	for _, statement := range statements(script) {
		if err := db.Exec(ctx, Expand(db, statement)); err != nil {
			return err
		}
	}
	return nil
}

func statements(script string) []string {
	parts := strings.Split(strings.ReplaceAll(script, "\r\n", "\n"), ";\n")
	return slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" })
}

// Expand fills in the placeholders of a DDL statement:
//
//	{on_cluster}  ON CLUSTER and its name, or nothing on a single server
//	{replicated}  the prefix of a MergeTree engine's name: Replicated, or nothing
//	{database}    the quoted database
//	{durable}     the table settings that put an insert on disk before it is acknowledged
func Expand(db *clickhouse.DB, statement string) string {
	var onCluster, replicated string
	if db.Cluster != "" {
		onCluster, replicated = "ON CLUSTER "+clickhouse.Quote(db.Cluster), "Replicated"
	}
	return strings.NewReplacer(
		"{on_cluster}", onCluster,
		"{replicated}", replicated,
		"{database}", clickhouse.Quote(db.Database),
		"{durable}", "fsync_after_insert = 1, fsync_part_directory = 1",
	).Replace(statement)
}
