package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// File is a backup that has been read to its end, and found whole.
type File struct {
	path string
	Manifest
}

// Open checks a backup.
func Open(ctx context.Context, path string, progress Progress) (*File, error) {
	m, err := read(ctx, path, progress, func(Object, []byte) error { return nil })
	return &File{path, m}, err
}

// Restore fills a database that has no rows. Until it ends, the database is marked so that no pipeline
// starts on it, and the next Restore starts it afresh.
func (f *File) Restore(ctx context.Context, db *clickhouse.DB, progress Progress) (Summary, error) {
	s := Summary{TakenAt: f.TakenAt}
	if err := f.clear(ctx, db); err != nil {
		return s, err
	}
	if err := f.fill(ctx, db, &s, progress); err != nil {
		return s, fmt.Errorf("%w; the restore is unfinished: run it again", err)
	}
	if err := drop(ctx, db, "VIEW", schema.UnfinishedRestore); err != nil {
		return s, err
	}
	if len(f.Doubts) > 0 {
		if err := schema.Migrate(ctx, db, schema.Core); err != nil {
			return s, err
		}
	}
	for _, d := range f.Doubts {
		d.Cause, d.Fix = "when its backup was taken, "+d.Cause, "run `apdex-stream verify --repair` on its pipeline file"
		if err := doubt.Raise(ctx, db, d); err != nil {
			return s, err
		}
	}
	return s, nil
}

func isOurs(name string) bool {
	return slices.Contains(slices.Concat(schema.Objects(schema.Core), schema.Objects(schema.Apdex)), doubt.Settled(name))
}

// clear marks the database, and drops the empty tables that the backup's would meet.
func (f *File) clear(ctx context.Context, db *clickhouse.DB) error {
	existing, err := listObjects(ctx, db)
	if err != nil {
		return err
	}
	again := has(existing, schema.UnfinishedRestore)
	for _, o := range existing {
		if !again && o.Rows > 0 && o.Name != "schema_migrations" {
			return fmt.Errorf("the database %s at %s is not empty: %s has rows; name a new database or folder in the ClickHouse address", db.Database, db.Address, o.Name)
		}
	}
	if !again {
		if err := db.CheckBeforeDDL(ctx); err != nil {
			return err
		}
	}
	if err := db.Exec(ctx, schema.Expand(db, "CREATE VIEW IF NOT EXISTS "+schema.UnfinishedRestore+" {on_cluster} AS SELECT 1")); err != nil {
		return err
	}
	for _, o := range existing {
		if !has(f.Objects, o.Name) && !isOurs(o.Name) {
			continue
		}
		kind := "TABLE"
		if o.isView() {
			kind = "VIEW"
		}
		if err := drop(ctx, db, kind, o.Name); err != nil {
			return err
		}
	}
	return nil
}

func drop(ctx context.Context, db *clickhouse.DB, kind, name string) error {
	return db.Exec(ctx, "DROP "+kind+" IF EXISTS "+clickhouse.Quote(name)+schema.Expand(db, " {on_cluster} SYNC"))
}

// fill makes the views last, or those that feed tables would add to the rows that are copied.
func (f *File) fill(ctx context.Context, db *clickhouse.DB, s *Summary, progress Progress) error {
	settings := ch.WithSettings(db.Settings(whole))
	create := func(o Object) error { return db.Exec(ch.Context(ctx, settings), f.definition(o, db)) }
	for _, o := range f.Objects {
		if !o.holdsRows() {
			continue
		}
		if err := create(o); err != nil {
			return fmt.Errorf("create %s: %w", o.Name, err)
		}
		s.Tables++
	}
	_, err := read(ctx, f.path, progress, func(o Object, piece []byte) error {
		table, err := ext.NewTable("_piece", ext.Column("bytes", "String"))
		if err != nil {
			return err
		}
		if err := table.Append(piece); err != nil {
			return err
		}
		insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM format(RowBinary, %s, assumeNotNull((SELECT bytes FROM _piece)))",
			clickhouse.Quote(o.Name), o.columnList(), clickhouse.Literal(o.structure()))
		if err := db.Exec(ch.Context(ctx, settings, ch.WithExternalTable(table)), insert); err != nil {
			return fmt.Errorf("fill %s: %w", o.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	failures := createViews(f.Objects, create)
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		// A user's own view may read something that is not in the store.
		if isOurs(name) || clickhouse.Code(failures[name]) == 0 {
			return fmt.Errorf("create %s: %w", name, failures[name])
		}
		s.LeftOut = append(s.LeftOut, fmt.Sprintf("%s: %v", name, failures[name]))
	}
	return db.QueryRow(ctx, "SELECT toInt64(sum(ifNull(total_rows, 0))) FROM system.tables WHERE database = currentDatabase() AND endsWith(engine, 'MergeTree')").Scan(&s.Rows)
}
