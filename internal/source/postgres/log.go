package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

func lsnOf(position int64) (lsn change.LSN) {
	binary.BigEndian.PutUint64(lsn[2:], uint64(position))
	return lsn
}

// LogEnd returns an LSN that no change so far is above, and every later one is.
func LogEnd(ctx context.Context, q mssql.Querier) (change.LSN, error) {
	var next int64
	err := one(ctx, q, "log_end", nil, &next)
	if err == nil && next == 0 {
		err = errors.New("this is a standby, whose rows cannot be placed among the connector's changes: give the address of the primary")
	}
	return lsnOf(next - 1), err
}

// AwaitWriters returns once every transaction that has written to the tables so far has ended. A change
// gets its LSN when it is made, so until then a scan would lack rows whose LSNs are in the past.
func AwaitWriters(ctx context.Context, q mssql.Querier, tables []int64) error {
	var awaited []string
	for first := true; ; first = false {
		var (
			writer string
			open   []string
		)
		err := each(ctx, q, statement("writers"), []any{tables}, []any{&writer}, func() {
			if first || slices.Contains(awaited, writer) {
				open = append(open, writer)
			}
		})
		awaited = open
		if err != nil || len(open) == 0 {
			return err
		}
		if err := when.Sleep(ctx, 100*time.Millisecond); err != nil {
			return errors.New("a transaction that has written to the tables is still open: try again when it has ended")
		}
	}
}

// Slots is what the database's logical replication slots have confirmed.
type Slots struct {
	Total, Active int
	// Confirmed is the lowest position of the active ones.
	Confirmed change.LSN
}

// ReadSlots needs no special right.
func ReadSlots(ctx context.Context, q mssql.Querier) (s Slots, _ error) {
	var confirmed int64
	err := one(ctx, q, "slots", nil, &s.Total, &s.Active, &confirmed)
	s.Confirmed = lsnOf(confirmed)
	return s, err
}
