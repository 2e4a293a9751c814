package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// Summary is what a backup or a restore has done.
type Summary struct {
	TakenAt time.Time
	Tables  int
	Rows    int64
	// LeftOut names what the database has and the copy lacks, each with the reason.
	LeftOut []string
}

// whole overrides whatever in a user's profile would cut a long read or write short, or drop some of it.
var whole = clickhouse.Settings{
	"max_execution_time": 0, "max_rows_to_read": 0, "max_bytes_to_read": 0, "max_result_rows": 0, "max_result_bytes": 0, "limit": 0, "offset": 0,
	"send_timeout": 3600, "http_send_timeout": 3600, "max_threads": 2, "max_block_size": 8192, "use_query_cache": 0, "enable_parallel_replicas": 0,
	"do_not_merge_across_partitions_select_final": 1,

	"async_insert": 0, "insert_deduplicate": 0, "deduplicate_insert": "disable", "deduplicate_insert_select": "disable",
	"max_partitions_per_insert_block": 0, "insert_allow_materialized_columns": 1, "allow_suspicious_low_cardinality_types": 1,
}

// Write saves db to a file, which appears only once it is whole. It replaces no file but a backup.
func Write(ctx context.Context, db *clickhouse.DB, path string, progress Progress) (s Summary, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return s, fmt.Errorf("%s is a folder: name a file, such as %s", path, filepath.Join(path, "apdex.backup"))
	}
	_, err = read(ctx, path, func(int64, int64) {}, func(Object, []byte) error { return errEnough })
	if err != nil && !errors.Is(err, errEnough) && !errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w, so it is not replaced: name another file", err)
	}
	m, leftOut, err := describe(ctx, db)
	if err != nil {
		return s, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return s, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }()
	s, err = writeAll(ctx, db, m, file, progress)
	s.LeftOut = leftOut
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return s, err
	}
	return s, os.Rename(file.Name(), path)
}

func describe(ctx context.Context, db *clickhouse.DB) (m Manifest, leftOut []string, _ error) {
	objects, err := listObjects(ctx, db)
	if err != nil {
		return m, nil, err
	}
	if has(objects, schema.UnfinishedRestore) {
		return m, nil, schema.ErrUnfinishedRestore
	}
	if !has(objects, "schema_migrations") {
		return m, nil, fmt.Errorf("the database %s at %s has no tables of apdex-stream: check the ClickHouse address", db.Database, db.Address)
	}
	m = Manifest{Format: format, TakenAt: time.Now().UTC(), Database: db.Database}
	for _, o := range objects {
		switch {
		case isScratch(o):
		case o.holdsRows() || o.isView():
			m.Objects = append(m.Objects, o)
		default:
			leftOut = append(leftOut, fmt.Sprintf("%s: only views and MergeTree tables are copied, and it is a %s table", o.Name, o.Engine))
		}
	}
	slices.SortStableFunc(m.Objects, func(a, b Object) int { return cmp.Compare(turn(a), turn(b)) })
	doubts, err := doubt.List(ctx, db)
	m.Doubts = slices.DeleteFunc(doubts, func(d doubt.Doubt) bool { return !d.RaisedAt.IsZero() || d.Kind == doubt.Move })
	return m, leftOut, err
}

func has(objects []Object, name string) bool {
	return slices.ContainsFunc(objects, func(o Object) bool { return o.Name == name })
}

// isScratch tells a table that a running check has made for itself.
func isScratch(o Object) bool { return strings.HasPrefix(o.Name, "_verify_") }

// turn orders the tables so that the copy needs no lock. Each table is read as of one moment. The
// positions in the sources come first, so whatever the others lack or hold in part is delivered again,
// which is harmless. A settled table comes after its kept versions and before its log, as a write does
// in reverse: the log then explains every row, and no version outranks a change that the table lacks.
func turn(o Object) int {
	switch {
	case o.Name == "checkpoints", o.Name == "kafka_offsets":
		return 0
	case strings.HasSuffix(o.Engine, "CollapsingMergeTree"):
		return 2
	case strings.HasSuffix(o.Name, "_changes"):
		return 3
	}
	return 1
}

func writeAll(ctx context.Context, db *clickhouse.DB, m Manifest, file *os.File, progress Progress) (Summary, error) {
	s := Summary{TakenAt: m.TakenAt}
	w, err := newWriter(file)
	if err != nil {
		return s, err
	}
	manifest, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return s, err
	}
	if err := w.add(manifestName, manifest); err != nil {
		return s, err
	}
	var estimate int64
	for _, o := range m.Objects {
		estimate += int64(o.Rows)
	}
	for n, o := range m.Objects {
		if !o.holdsRows() {
			continue
		}
		s.Tables++
		err := eachPiece(ctx, db, o, func(piece []byte, rows int64) error {
			s.Rows += rows
			progress(min(s.Rows, estimate), estimate)
			return w.add(fmt.Sprintf(pieceName, n), piece)
		})
		if err != nil {
			return s, fmt.Errorf("copy %s: %w", o.Name, err)
		}
	}
	return s, w.close()
}

func eachPiece(ctx context.Context, db *clickhouse.DB, o Object, visit func(piece []byte, rows int64) error) error {
	query := "SELECT formatRow('RowBinary', " + o.columnList() + ") FROM " + clickhouse.Quote(o.Name)
	// Which of a key's rows a merge keeps depends on the order of their parts, which a copy does not keep.
	if strings.Contains(o.Engine, "Collapsing") || strings.Contains(o.Engine, "Replacing") {
		query += " FINAL"
	}
	// A claim names this server. Only one with mending left to do means something on another.
	if o.Name == "writer_replicas" {
		query += " WHERE NOT mended"
	}
	// Closing the rows would read them to their end.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	rows, err := db.Query(ch.Context(ctx, ch.WithSettings(db.Settings(whole))), query)
	if err != nil {
		return err
	}
	defer func() {
		stop()
		_ = rows.Close()
	}()
	var (
		piece []byte
		count int64
		row   string
	)
	for rows.Next() {
		if err := rows.Scan(&row); err != nil {
			return err
		}
		piece, count = append(piece, row...), count+1
		if len(piece) >= pieceSize {
			if err := visit(piece, count); err != nil {
				return err
			}
			piece, count = piece[:0], 0
		}
	}
	if err := rows.Err(); err != nil || count == 0 {
		return err
	}
	return visit(piece, count)
}
