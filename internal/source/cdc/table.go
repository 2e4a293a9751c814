package cdc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// table is what the reader knows of a listed table on the present connection.
type table struct {
	name mssql.Name
	key  string
	// isNew says that the checkpoint did not have the table when the session began.
	isNew bool

	source mssql.Table
	// instances are the source's, oldest first.
	instances []*changeTable
	// untracked says that the source has an instance which records nothing.
	untracked bool
	// mapped are the columns that the pipeline reads.
	mapped []string
	// stale asks for the table to be described again before it is read.
	stale bool
	// absent and unreadable say why there is no description: the first is a gap, the second may pass.
	absent, unreadable error
	failedAt           time.Time
	// blocked is what the table is waiting for, if anything.
	blocked string

	scan  *Scan
	sweep *sweep
}

func (t *table) forget() { t.source, t.instances, t.scan, t.stale = mssql.Table{}, nil, nil, true }

// confirm reports whether the table is still as described, and takes the instances' new bounds.
func (t *table) confirm(all []mssql.Instance) bool {
	same := slices.EqualFunc(mssql.InstancesOf(all, t.source), t.instances, func(now mssql.Instance, known *changeTable) bool {
		if now.ID != known.ID || !now.Created.Equal(known.Created) || !now.SourceModified.Equal(t.source.Modified) {
			return false
		}
		known.Start = now.Start
		return true
	})
	t.stale = t.stale || !same
	return same
}

// instanceFor returns the newest instance that has all the changes after a cursor, or nil, and the
// last commit to read from it: top, or the one before its successor begins.
func (t *table) instanceFor(after mssql.Cursor, top change.LSN) (*changeTable, change.LSN) {
	for _, instance := range slices.Backward(t.instances) {
		switch {
		case instance.Start.IsZero():
		case instance.Start.Compare(after.Wanted()) <= 0:
			return instance, top
		case instance.Start.Compare(top) <= 0:
			top = mssql.Before(instance.Start).Commit
		}
	}
	return nil, top
}

func (t *table) newest() *changeTable { return t.instances[len(t.instances)-1] }

// lacking returns the first mapped column that is not among columns, or "".
func (t *table) lacking(columns []mssql.Column) string {
	for _, name := range t.mapped {
		if _, ok := (mssql.Table{Columns: columns}).Column(name); !ok {
			return name
		}
	}
	return ""
}

// check looks at the database and at each table again. Nothing is read until the first has passed.
func (r *reader) check(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	if r.database, err = mssql.ReadDatabase(ctx, r.conn); err != nil {
		return err
	}
	if err := Recognize(ctx, r.conn, r.database, r.progress); err != nil {
		return err
	}
	r.progress.Database = r.database.Identity
	var all []mssql.Instance
	if r.database.CDCEnabled {
		if all, err = mssql.Instances(ctx, r.conn); err != nil {
			return err
		}
	}
	needs, err := r.readNeeds(ctx)
	if err != nil {
		return err
	}
	for _, t := range r.tables {
		t.absent, t.unreadable = nil, nil
		err := r.describe(ctx, t, all)
		if err != nil {
			t.forget()
		}
		t.untracked = mssql.Untracked(all, t.source)
		t.mapped = needs.With(r.pipeline.Columns(t.name), t.source)
		if err := needs.Check(t.source); err != nil {
			return feed.Fatal(err)
		}
		switch t.stale = false; {
		case errors.Is(err, errChangeTableHidden):
			t.unreadable = err
		case errors.Is(err, mssql.ErrNoTable):
			t.absent = err
		case err != nil:
			return err
		}
	}
	return nil
}

// readNeeds waits for ClickHouse: what its table takes decides which columns capture must have.
func (r *reader) readNeeds(ctx context.Context) (needs feed.Needs, err error) {
	d := r.config.Destination
	if d.Table == "" {
		return d.Needs(ctx, nil)
	}
	err = r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		needs, err = d.Needs(ctx, db)
		return err
	})
	switch {
	case errors.Is(err, collapse.ErrUnsuitable):
		return needs, feed.Fatal(err)
	case err != nil:
		return needs, fmt.Errorf("%w: %w", errStoreAway, err)
	}
	return needs, nil
}

var errStoreAway = errors.New("ClickHouse, which has the table to write")

var errChangeTableHidden = errors.New("its change table cannot be seen: GRANT SELECT ON SCHEMA::cdc to the login's user")

func (r *reader) describe(ctx context.Context, t *table, all []mssql.Instance) error {
	found, err := mssql.Find(ctx, r.conn, t.name.Candidates()...)
	if err != nil || found.ID == t.source.ID && found.Modified.Equal(t.source.Modified) && len(t.source.Order) > 0 && t.confirm(all) {
		return err
	}
	t.forget()
	if t.source, err = mssql.Describe(ctx, r.conn, found.Name); err != nil {
		return err
	}
	for _, instance := range mssql.InstancesOf(all, t.source) {
		capture, err := mssql.DescribeCapture(ctx, r.conn, t.source, instance)
		if errors.Is(err, mssql.ErrNoTable) {
			return fmt.Errorf("%s: %w", t.name, errChangeTableHidden)
		}
		if err != nil {
			return err
		}
		t.instances = append(t.instances, &changeTable{
			Instance: instance,
			capture:  capture,
			encoder:  newEncoder(r.config.Format, r.database.Name, t.name, r.progress.Epoch, capture.Columns),
			limit:    newPageLimit(r.config.BatchRows),
		})
	}
	return nil
}

// enableCapture gives a table a capture instance with all its columns, under a name that is free.
func (r *reader) enableCapture(ctx context.Context, t *table) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	if !r.database.CDCEnabled {
		if err := mssql.EnableDatabase(ctx, r.conn); err != nil {
			return fmt.Errorf("enabling CDC for the database, which takes sysadmin, failed: %w", err)
		}
	}
	all, err := mssql.Instances(ctx, r.conn)
	if err != nil {
		return err
	}
	base := t.source.Name.Schema + "_" + t.source.Name.Table
	name := base
	for n := 2; slices.ContainsFunc(all, func(i mssql.Instance) bool { return strings.EqualFold(i.Name, name) }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	if err := mssql.EnableTable(ctx, r.conn, t.source.Name, name); err != nil {
		return fmt.Errorf("enabling capture of %s, which takes db_owner, failed: %w", t.source.Name, err)
	}
	r.log.Infof("%s: enabled the capture instance %s", t.source.Name, name)
	return nil
}
