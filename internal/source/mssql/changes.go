package mssql

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// The operations of change rows.
const (
	Delete       = 1
	Insert       = 2
	BeforeUpdate = 3
	AfterUpdate  = 4
)

// NoCommand stands for a __$command_id that is NULL or absent.
const NoCommand = -1

var (
	commitColumn    = Column{Name: "__$start_lsn", Type: "binary"}
	commandColumn   = Column{Name: "__$command_id", Type: "int", Nullable: true}
	seqColumn       = Column{Name: "__$seqval", Type: "binary"}
	operationColumn = Column{Name: "__$operation", Type: "int"}
	maskColumn      = Column{Name: "__$update_mask", Type: "varbinary"}
)

// Cursor is a place in a change table: the row last read, on all four parts of the table's key.
// With no Operation it stands after the whole of the transaction Commit.
type Cursor struct {
	Commit    change.LSN `json:"commit"`
	Command   int64      `json:"command,omitzero"`
	Seq       change.LSN `json:"seq,omitzero"`
	Operation int64      `json:"operation,omitzero"`
}

// Before returns the cursor that stands just before the transaction lsn, which is not zero.
func Before(lsn change.LSN) Cursor {
	for i := len(lsn) - 1; i >= 0; i-- {
		if lsn[i]--; lsn[i] != 0xff {
			break
		}
	}
	return Cursor{Commit: lsn}
}

// Wanted returns the lowest commit LSN that may have rows left to read.
func (c Cursor) Wanted() change.LSN {
	if c.Operation == 0 {
		return c.Commit.Next()
	}
	return c.Commit
}

// Change is a row of a change table. It and its Values are reused for the next row.
type Change struct {
	Cursor
	// Time is the commit's, by the server's wall clock. It is zero when its entry is gone.
	Time time.Time
	// Values follow Capture.Columns.
	Values []any

	mask []byte
}

// Changed reports whether an update wrote the column with this ordinal. It is known only in
// captures that have a column of a max type.
func (c *Change) Changed(ordinal int) bool {
	at := len(c.mask) - 1 - (ordinal-1)/8
	return at >= 0 && c.mask[at]&(1<<((ordinal-1)%8)) != 0
}

// Changes asks for the next rows of a change table.
type Changes struct {
	Instance Instance
	Capture  Capture
	After    Cursor
	// Until is the last commit to read. It must not be above MaxLSN, read beforehand.
	Until change.LSN
	Limit int
}

// Read is Page.Read for a change table. Rows that clean-up has deleted are simply absent, so the
// caller must compare the instance's Start with After.Wanted once it has read.
func (c Changes) Read(ctx context.Context, q Querier, visit func(*Change) (bool, error)) (last bool, err error) {
	order := []KeyColumn{{Column: commitColumn}, {Column: commandColumn}, {Column: seqColumn}, {Column: operationColumn}}
	after := []any{c.After.Commit[:], c.After.Command, c.After.Seq[:], c.After.Operation}
	if c.After.Command == NoCommand {
		after[1] = nil
	}
	own := []Column{commitColumn, seqColumn, operationColumn}
	commandAt, maskAt := 0, 0
	if c.Capture.HasCommandID {
		own = append(own, commandColumn)
		commandAt = len(own)
	} else {
		order, after = slices.Delete(order, 1, 2), slices.Delete(after, 1, 2)
	}
	if slices.ContainsFunc(c.Capture.Columns, func(c Column) bool { return c.Length < 0 }) {
		own = append(own, maskColumn)
		maskAt = len(own)
	}
	key, err := KeyOf(order, after)
	if err != nil {
		return false, err
	}
	if c.After.Operation == 0 {
		key = key[:1]
	}
	page := Page{
		Table:   c.Instance.ChangeTable(),
		Columns: slices.Concat(own, c.Capture.Columns),
		Order:   order,
		After:   key,
		Filter:  []Condition{{commitColumn, "<=", new(hex.EncodeToString(c.Until[:]))}},
		Limit:   c.Limit,
	}
	var row Change
	return page.read(ctx, q, statement("changes"), 1, func(values []any) (bool, error) {
		if err := errors.Join(lsnInto{&row.Commit}.Scan(values[1]), lsnInto{&row.Seq}.Scan(values[2])); err != nil {
			return false, err
		}
		row.Time, _ = values[0].(time.Time)
		row.Operation, _ = values[3].(int64)
		row.Command = NoCommand
		if command, ok := values[commandAt].(int64); ok {
			row.Command = command
		}
		row.mask, _ = values[maskAt].([]byte)
		row.Values = values[1+len(own):]
		return visit(&row)
	})
}
