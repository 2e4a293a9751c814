package mssql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Instance is a capture instance. A table has at most two.
type Instance struct {
	Name string
	// ID is the change table's object id, and SourceID the captured table's.
	ID, SourceID int64
	// Start is the lowest LSN whose changes are all there. Clean-up raises it before it deletes.
	// It is zero just after capture is enabled.
	Start                   change.LSN
	Created, SourceModified time.Time
	// Tracked is false when enabling or disabling stopped half-way: the instance then records nothing.
	Tracked bool
}

// ChangeTable returns the name of the table that holds the instance's changes.
func (i Instance) ChangeTable() Name { return Name{"cdc", i.Name + "_CT"} }

// Instances lists the database's capture instances, oldest first. With CDC off the error is Missing.
func Instances(ctx context.Context, q Querier) (all []Instance, err error) {
	var (
		i                 Instance
		source            sql.NullInt64
		created, modified sql.NullTime
		tracked           sql.NullBool
	)
	dest := []any{&i.Name, &i.ID, &source, lsnInto{&i.Start}, &created, &modified, &tracked}
	err = each(ctx, q, "instances", nil, dest, func() {
		i.SourceID, i.Created, i.SourceModified, i.Tracked = source.Int64, created.Time, modified.Time, tracked.Bool
		all = append(all, i)
	})
	return all, err
}

// InstancesOf picks the instances that record a table's changes.
func InstancesOf(all []Instance, t Table) []Instance {
	return slices.DeleteFunc(slices.Clone(all), func(i Instance) bool { return i.SourceID != t.ID || !i.Tracked })
}

// Untracked reports whether a table has an instance that records nothing.
func Untracked(all []Instance, t Table) bool {
	return t.ID != 0 && slices.ContainsFunc(all, func(i Instance) bool { return i.SourceID == t.ID && !i.Tracked })
}

// Capture is what an instance records of its table.
type Capture struct {
	// Columns are the captured columns that have values: dropped and computed ones are always NULL.
	Columns []Column
	// Ordinals are their places in the update mask, from 1.
	Ordinals []int
	// HasCommandID is false on servers that predate the column __$command_id.
	HasCommandID bool
}

// DescribeCapture reads what an instance of t records.
func DescribeCapture(ctx context.Context, q Querier, t Table, i Instance) (Capture, error) {
	var (
		capture Capture
		id      sql.NullInt64
		ordinal sql.Null[int]
	)
	err := each(ctx, q, "captured_columns", []any{i.ID}, []any{&id, &ordinal}, func() {
		if at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id.Int64 && !c.Computed }); at >= 0 {
			capture.Columns = append(capture.Columns, t.Columns[at])
			capture.Ordinals = append(capture.Ordinals, ordinal.V)
		}
	})
	if err != nil {
		return Capture{}, err
	}
	own, err := columns(ctx, q, i.ID)
	if err != nil {
		return Capture{}, err
	}
	if len(own) == 0 {
		return Capture{}, fmt.Errorf("%s: %w", i.ChangeTable(), ErrNoTable)
	}
	_, capture.HasCommandID = Table{Columns: own}.Column(commandColumn.Name)
	return capture, nil
}

// MaxLSN returns how far capture has got, or zero when it has not begun. It is the cheapest poll.
func MaxLSN(ctx context.Context, q Querier) (lsn change.LSN, err error) {
	_, err = one(ctx, q, "max_lsn", nil, lsnInto{&lsn})
	return lsn, err
}

// Entry is a captured transaction, or a mark that capture leaves in an idle database.
type Entry struct {
	LSN change.LSN `json:"lsn"`
	// Time is the server's wall clock, labelled UTC, or zero when it is not recorded.
	Time time.Time `json:"time"`
}

// NewestEntry returns the entry at MaxLSN, or a zero one.
func NewestEntry(ctx context.Context, q Querier) (Entry, error) { return entry(ctx, q, "newest_entry") }

// EntryFrom returns the first entry at or after an LSN, or a zero one.
func EntryFrom(ctx context.Context, q Querier, from change.LSN) (Entry, error) {
	return entry(ctx, q, "entry_from", from[:])
}

func entry(ctx context.Context, q Querier, name string, args ...any) (e Entry, err error) {
	var ended sql.NullTime
	_, err = one(ctx, q, name, args, lsnInto{&e.LSN}, &ended)
	e.Time = ended.Time
	return e, err
}

// PausedProperty names the database's extended property that pause.sql sets.
const PausedProperty = "apdex-stream paused"

// Hindrance says why enabling capture now could harm 1C, or is empty. What the login may not see,
// or the database lacks, does not count.
func Hindrance(ctx context.Context, q Querier) (string, error) {
	for _, check := range []struct {
		statement, reason string
		args              []any
	}{
		{"paused", "pause.sql has paused capture until resume.sql is run", []any{PausedProperty}},
		{"restructuring", "1C is restructuring or loading the infobase", nil},
		{"agent_stopped", "SQL Server Agent is not running, so the transaction log would only grow", nil},
	} {
		switch found, err := one(ctx, q, check.statement, check.args, new(int)); {
		case found:
			return check.reason, nil
		case err != nil && Classify(err) != Missing && Classify(err) != Denied:
			return "", err
		}
	}
	return "", nil
}

// EnableDatabase turns CDC on for the database, which takes sysadmin.
func EnableDatabase(ctx context.Context, q Querier) error {
	_, err := q.ExecContext(ctx, statement("enable_database"))
	return err
}

// EnableTable adds a capture instance with all of a table's columns, which takes db_owner.
func EnableTable(ctx context.Context, q Querier, table Name, instance string) error {
	_, err := q.ExecContext(ctx, statement("enable_table"), table.Schema, table.Table, instance)
	return err
}

// lsnInto scans binary(10), and NULL as zero.
type lsnInto struct{ lsn *change.LSN }

func (l lsnInto) Scan(value any) error {
	raw, _ := value.([]byte)
	if value != nil && len(raw) != len(l.lsn) {
		return fmt.Errorf("%v is not an LSN", value)
	}
	*l.lsn = change.LSN{}
	copy(l.lsn[:], raw)
	return nil
}
