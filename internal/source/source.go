// Package source is what every source of changes has in common: the findings of its checks, and the
// way in which its tables are read for a comparison. Each kind of source is a package below this one.
package source

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Lag says why changes may still be on their way to the store. The zero Lag means that none is.
type Lag struct {
	Reason string
	// Stuck is set when waiting will not help.
	Stuck bool
}

// Wait is asked again and again, until it returns the zero Lag.
type Wait func(context.Context) (Lag, error)

// InTurn passes once each wait has passed, in order. One that has passed is not asked again.
func InTurn(waits ...Wait) Wait {
	return func(ctx context.Context) (Lag, error) {
		for ; len(waits) > 0; waits = waits[1:] {
			if lag, err := waits[0](ctx); err != nil || lag.Reason != "" {
				return lag, err
			}
		}
		return Lag{}, nil
	}
}

// Tables reads a source's tables as they are now. A comparison calls Begin, Scan for each table, and End.
type Tables interface {
	// Copied passes once the stream has stored its first copy of the tables.
	Copied() Wait
	// Begin refuses a database that the stored rows did not come from. It returns the source's clock,
	// and the position of the rows to come: above every change so far, and below every later one.
	Begin(ctx context.Context) (change.Position, time.Time, error)
	// Scan passes a table's rows to visit as snapshot events, with an estimate of their number or zero.
	Scan(ctx context.Context, s Scan, visit func(events [][]byte, estimate uint64) error) error
	// End returns the source's clock, and a wait that passes once the stream has stored all that the scans saw.
	End(ctx context.Context) (time.Time, Wait, error)
	Close() error
}

// Scan selects rows of a table.
type Scan struct {
	// Table is the name with no schema, or empty for the source's only table.
	Table string
	// From is the least value of the integer Column, and To the first that is too high. Zero is no bound.
	Column   string
	From, To int64
	// Rows is about how many to visit at a time.
	Rows int
}
