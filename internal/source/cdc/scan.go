package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// DefaultBatchRows is the most rows in a batch, unless told otherwise.
const DefaultBatchRows = 10_000

// ScanOptions say what a Scan reads, and how its events are stamped.
type ScanOptions struct {
	// Table is the name in the pipeline file, which events carry even when its X1 twin is read.
	Table mssql.Name
	// Position and Time must have been read before the scan: see SnapshotPosition.
	Position change.Position
	Time     time.Time
	Range    Range
	// Rows is the most in a chunk.
	Rows   int
	Format feed.Format
	// Needs adds the columns that the pipeline uses and capture lacks.
	Needs feed.Needs
}

// Range keeps the rows with From <= Column < To. A bound is nil, or an int64, a time.Time (whose wall
// clock counts), a []byte, or decimal text.
type Range struct {
	Column   string
	From, To any
}

// Scan reads a table as r events, in chunks in key order. It holds nothing on the server between
// chunks, so it sees each row as it is when reached: the changes after its position put that right.
type Scan struct {
	// Table is the table that is read, and Columns are the ones that events have.
	Table   mssql.Table
	Columns []mssql.Column

	options ScanOptions
	page    mssql.Page
	// keyAt are the places of the order's columns among those selected.
	keyAt   []int
	encoder *encoder
	limit   pageLimit
	done    bool
}

// SnapshotPosition returns the position for a scan that starts now, and the source's clock.
// previousRun is the highest run known to have been used, or zero.
func SnapshotPosition(ctx context.Context, q mssql.Querier, epoch uint16, previousRun uint64) (change.Position, time.Time, error) {
	database, err := mssql.ReadDatabase(ctx, q)
	if err != nil {
		return change.Position{}, time.Time{}, err
	}
	at := change.Position{Epoch: epoch, Snapshot: true, Run: max(previousRun+1, uint64(database.Now.UnixMilli()))}
	if database.CDCEnabled {
		at.Commit, err = mssql.MaxLSN(ctx, q)
	}
	return at, database.Now.UTC(), err
}

// OpenScan finds the table. Events get the columns that its changes have: those of the newest
// capture instance, or without one all that are not computed.
func OpenScan(ctx context.Context, q mssql.Querier, options ScanOptions) (*Scan, error) {
	database, err := mssql.ReadDatabase(ctx, q)
	if err != nil {
		return nil, err
	}
	table, err := mssql.Resolve(ctx, q, options.Table)
	if err != nil {
		return nil, err
	}
	if err := options.Needs.Check(table); err != nil {
		return nil, err
	}
	columns := slices.DeleteFunc(slices.Clone(table.Columns), func(c mssql.Column) bool { return c.Computed })
	if database.CDCEnabled {
		all, err := mssql.Instances(ctx, q)
		if err != nil && mssql.Classify(err) != mssql.Denied {
			return nil, err
		}
		if own := mssql.InstancesOf(all, table); len(own) > 0 {
			capture, err := mssql.DescribeCapture(ctx, q, table, own[len(own)-1])
			if err != nil {
				return nil, err
			}
			needed := options.Needs.Columns(table)
			columns = slices.DeleteFunc(columns, func(c mssql.Column) bool {
				return !slices.Contains(capture.Columns, c) && !slices.Contains(needed, c.Name)
			})
		}
	}
	return newScan(database.Name, table, columns, options)
}

func newScan(database string, table mssql.Table, columns []mssql.Column, options ScanOptions) (*Scan, error) {
	s := &Scan{
		Table:   table,
		Columns: columns,
		options: options,
		page:    mssql.Page{Table: table.Name, Columns: slices.Clone(columns), Order: table.Order},
		encoder: newEncoder(options.Format, database, options.Table, options.Position.Epoch, columns),
		limit:   newPageLimit(cmp.Or(options.Rows, DefaultBatchRows)),
	}
	for _, key := range table.Order {
		if !slices.Contains(s.page.Columns, key.Column) {
			s.page.Columns = append(s.page.Columns, key.Column)
		}
		s.keyAt = append(s.keyAt, slices.Index(s.page.Columns, key.Column))
	}
	return s, errors.Join(s.bound(">=", options.Range.From), s.bound("<", options.Range.To))
}

func (s *Scan) bound(operator string, value any) error {
	if value == nil {
		return nil
	}
	column, ok := s.Table.Column(s.options.Range.Column)
	if !ok {
		return fmt.Errorf("%s has no column %s; it has %s", s.Table.Name, s.options.Range.Column, s.Table.ColumnNames())
	}
	text, err := column.Format(value)
	s.page.Filter = append(s.page.Filter, mssql.Condition{Column: column, Operator: operator, Value: &text})
	return err
}

// Next returns the next chunk, or io.EOF after the last. After any other error it may be called again.
func (s *Scan) Next(ctx context.Context, q mssql.Querier) ([][]byte, error) {
	if s.done {
		return nil, io.EOF
	}
	events, after, last, err := s.read(ctx, q, s.page.After)
	if err != nil {
		return nil, err
	}
	s.page.After, s.done = after, last
	if len(events) == 0 {
		return nil, io.EOF
	}
	return events, nil
}

// read returns the chunk that follows a key, the key of its last row, and whether the table ends there.
func (s *Scan) read(ctx context.Context, q mssql.Querier, after mssql.Key) ([][]byte, mssql.Key, bool, error) {
	page := s.page
	page.After, page.Limit = after, s.limit.rows
	key := make([]any, len(s.keyAt))
	s.encoder.begin()
	last, err := page.Read(ctx, q, func(values []any) (bool, error) {
		for i, at := range s.keyAt {
			key[i] = values[at]
		}
		err := s.encoder.row(values, s.options.Position, s.options.Time)
		return !s.encoder.full(), err
	})
	if err != nil {
		return nil, nil, false, err
	}
	s.limit.adapt(s.encoder)
	events := s.encoder.finish()
	if len(events) > 0 {
		after, err = mssql.KeyOf(page.Order, key)
	}
	return events, after, last, err
}

// Sample returns the last chunk of rows under each value of the key's first column, until it has n
// events. A table's first n rows would all be alike, and old; this takes one seek for each chunk.
func Sample(ctx context.Context, q mssql.Querier, options ScanOptions, n int) ([][]byte, error) {
	scan, err := OpenScan(ctx, q, options)
	if err != nil {
		return nil, err
	}
	scan.page.Order = slices.Clone(scan.page.Order)
	for i := range scan.page.Order {
		scan.page.Order[i].Descending = !scan.page.Order[i].Descending
	}
	var (
		sample [][]byte
		after  mssql.Key
	)
	for len(sample) < n {
		events, key, last, err := scan.read(ctx, q, after)
		if err != nil {
			return nil, err
		}
		sample = append(sample, events...)
		if last || len(events) == 0 {
			break
		}
		after = key[:1]
	}
	return sample, nil
}
