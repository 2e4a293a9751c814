package timeline

import (
	"context"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// floor is the snapshot that last healed a table. Its JSON is stored.
type floor struct {
	Epoch uint16 `json:"epoch"`
	// Commit is zero on PostgreSQL, where the snapshot begins its epoch.
	Commit change.LSN `json:"commit"`
}

// Floors tell the events that a healing snapshot has superseded. A sweep leaves a delete only for the
// rows that it finds. An older insert that was never stored, being a dead letter or filtered out, has
// none, and a replay would bring in a row that the source has lost.
type Floors struct {
	scope   Scope
	byTable map[string]floor
	// highest spares the look-up of nearly every event.
	highest floor
}

func (s Scope) floors() coredb.Notes[floor] {
	return coredb.Notes[floor]{Domain: s.Domain, Kind: "floor"}
}

// Floors returns the domain's.
func (f Feed) Floors(ctx context.Context) (Floors, error) {
	byTable, err := all(ctx, f, f.floors())
	floors := Floors{scope: f.Scope, byTable: byTable}
	for _, table := range byTable {
		if floors.highest.below(table) {
			floors.highest = table
		}
	}
	return floors, err
}

func floorAt(p change.Position) floor { return floor{p.Epoch, p.Commit} }

func (f floor) below(other floor) bool {
	return f.Epoch < other.Epoch || f.Epoch == other.Epoch && f.Commit.Compare(other.Commit) < 0
}

// Supersede reports whether a stamped event is older than its table's floor.
func (f Floors) Supersede(e *debezium.Event) bool {
	at := floorAt(e.Position)
	return e.Op != 0 && !e.OwnEpoch && at.below(f.highest) && at.below(f.byTable[f.scope.Table(e.Table)])
}

func (f Feed) raiseFloor(ctx context.Context, table string, snapshot change.Position) error {
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return f.floors().Put(ctx, db, map[string]floor{table: floorAt(snapshot)})
	})
}
