package debezium

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// AcceptAdvice is the command that goes on after a break in an ordered stream of events.
const AcceptAdvice = "`apdex-stream accept-restore` with this pipeline's file, and have the connector take a new snapshot: " +
	"the stored rows that it lacks are then removed"

// Scope is what a pipeline file says of the events that it stores.
type Scope struct {
	// Domain is the output's table in a pipeline that has no domain.
	Domain string
	// FileEpoch and Places are debezium_to_sign's.
	FileEpoch uint16
	Places    Places
	// Tables are the source tables that are mapped, the register first. With none, all are stored.
	Tables []string
}

// Table returns the name under which a source table's facts are kept, or "" if its rows are dropped.
func (s Scope) Table(name string) string {
	if len(s.Tables) == 0 {
		return cmp.Or(strings.ToLower(change.WithoutTwin(name)), "the table")
	}
	same := func(mapped string) bool { return change.SameTable(mapped, name) }
	if i := slices.IndexFunc(s.Tables, same); i >= 0 {
		return s.Tables[i]
	}
	return ""
}

// FixPlace returns the place that a table's rows come from in an epoch. The first to be offered stands.
func (s Scope) FixPlace(ctx context.Context, db *clickhouse.DB, epoch uint16, table string, offered Place) (Place, error) {
	return s.PlaceNotes().Fix(ctx, db, PlaceName(epoch, table), offered)
}

// PlaceNotes has the places that are fixed, by PlaceName.
func (s Scope) PlaceNotes() coredb.Notes[Place] {
	return coredb.Notes[Place]{Domain: s.Domain, Kind: "place"}
}

// PlaceName names the note of a table in an epoch.
func PlaceName(epoch uint16, table string) string {
	return fmt.Sprintf("%d %s", epoch, strings.ToLower(change.WithoutTwin(table)))
}
