package host

import (
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
)

// Mapping is what a processor declares about the rows it makes, so that the input and the output
// can heal a gap without knowing anything of 1C.
type Mapping struct {
	// Domain is the value of the `domain` column in all of the pipeline's rows.
	Domain string
	Routes []Route
	// OneC is the mapping itself, for an input that makes rows to fit it. It must not be changed.
	OneC *onec.Mapping
	// Seal is set if the processor masks something.
	Seal deadletter.Seal
}

// Route leads one source table to one ClickHouse table.
type Route struct {
	// Source is the table's name with no schema. Letter case does not count. It is empty for a pipeline's only table.
	Source string
	// Columns are the source columns that the processor reads.
	Columns []string
	Table   string

	// With a KeepAge above zero, rows whose KeepColumn (of Table) is older than that by the source's
	// clock outlive their source rows: no sweep or repair may remove them.
	KeepColumn string
	KeepAge    time.Duration
	// SourceKey identifies a source row, as expressions of Table's columns.
	SourceKey []string
	// Retention, above zero, is the age by KeepColumn at which rows are removed from ClickHouse.
	Retention time.Duration
	// TimeColumn is what a period applies to, and SourceTimeColumn the start time that it is made from.
	// A table without them is compared whole.
	TimeColumn, SourceTimeColumn string
	// Masked are the columns whose values may be shown only if they are pseudonyms.
	Masked []string
}

// Kept describes the route's kept rows.
func (r Route) Kept() collapse.Kept {
	if r.KeepAge == 0 {
		return collapse.Kept{}
	}
	return collapse.Kept{Column: r.KeepColumn, Age: r.KeepAge, SourceKey: r.SourceKey}
}

// Sweep asks for the removal of the rows that a finished snapshot did not see.
type Sweep struct {
	// Source is the source table's name with no schema.
	Source string
	// Position is the snapshot's. Every row of it must have been acknowledged.
	Position change.Position
	// SourceTime is the source's clock when the snapshot began.
	SourceTime time.Time
	// From and To, unless zero, limit it to the measurements recorded from one time up to the other.
	From, To time.Time
	// OnlyCount leaves the rows as they are.
	OnlyCount bool
}

// ErrNotOwned is a Store's answer when the table may hold rows that did not come from this source table.
var ErrNotOwned = errors.New("the pipeline does not own the table")

// Store is the output, as the input sees it.
type Store interface {
	// Sweep cancels each stored row of the source table that has no logged change at or above the
	// snapshot's position, except what its Route keeps. It is safe to repeat, and beside the stream.
	Sweep(ctx context.Context, s Sweep) (removed uint64, err error)
}
